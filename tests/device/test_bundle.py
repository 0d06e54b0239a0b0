"""Usage: test_bundle.py BUILD: makes the bundle, unpacks it elsewhere, and runs it as far as one can without a GPU."""

import os
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(sys.argv[1])


class Bundle(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        archive = folder / "bundle.tar.gz"
        subprocess.run(
            [ROOT / "tests/device/bundle", archive], env=os.environ | {"GRADUS_BUILD": str(BUILD)}, check=True
        )
        subprocess.run(["tar", "-xzf", archive, "-C", folder], check=True)
        cls.root = folder / "gradus-gpu"

    def on_gpu(self, *arguments, root=None, **variables):
        command = [(root or self.root) / "tests/device/on_gpu", *arguments]
        variables = os.environ | {"CUDA_VISIBLE_DEVICES": "-1"} | variables
        return subprocess.run(
            command, env=variables, cwd="/", stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        )

    def test_its_programs_start_with_its_own_libraries_and_say_that_there_is_no_gpu(self):
        run = self.on_gpu("suite", "[registry],[no-gpu]")
        self.assertEqual(run.returncode, 0, run.stdout)
        self.assertIn("2 test cases", run.stdout)
        run = self.on_gpu("suite", "[races]")
        self.assertEqual(run.returncode, 1)
        self.assertRegex(run.stdout, r"(?s)(no NVIDIA driver|no such device).*Failed: suite\n$")
        found = subprocess.check_output(["ldd", self.root / "bin/bench_gpu"], text=True)
        self.assertRegex(found, rf"libgomp\S* => {self.root}/")

    def test_it_has_every_file_that_the_suite_reads(self):
        copy = Path(shutil.copytree(self.root, self.root.with_name("on the mock")))
        shutil.copy(BUILD / "bin/test_device", copy / "bin/test_cuda")
        run = self.on_gpu("suite", "*packed weights*,long prompts*", root=copy)
        self.assertEqual(run.returncode, 0, run.stdout)
        self.assertIn("2 test cases", run.stdout)
        self.assertIn("sending signal", self.on_gpu("suite", root=copy, GRADUS_PART_SECONDS="1").stdout)

    def test_an_unknown_part_is_refused(self):
        run = self.on_gpu("9B")
        self.assertEqual(run.returncode, 2)
        self.assertIn("The parts are: suite", run.stdout)

    def test_the_benchmark_times_each_kind_of_row(self):
        rows = ["generate:70:1", "serve:70:3", "prefill:70:1"]
        command = [BUILD / "bin/bench_gpu_on_mock", ROOT / "tests/parity/checkpoints/llama", "q4", "3", *rows]
        lines = [line.split() for line in subprocess.check_output(command, text=True).splitlines()]
        self.assertEqual([name for name, _ in lines], rows)
        self.assertTrue(all(float(rate) > 0 for _, rate in lines), lines)


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
