"""The C and Rust examples, on published models."""

import os
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

from fixtures import ROOT, expected, need_downloads

GPT2, T5 = "openai-community/gpt2", "google-t5/t5-small"
ARGUMENTS = [GPT2, "The capital of France is", "The lighthouse keeper"]


def output(program, *arguments):
    return subprocess.run([program, *arguments], stdout=subprocess.PIPE, text=True, check=True).stdout


class Programs(unittest.TestCase):
    def check(self, program):
        greedy, sampled = (both := output(program, *ARGUMENTS)).split(" [20 tokens]\n")
        self.assertEqual(greedy, expected("examples")["greedy_loop"])
        self.assertRegex(sampled, r"(?s)\A.{12,} \[12 tokens\]\n\Z")
        german = output(program, T5, "translate English to German: The house is wonderful.", "Hi")
        self.assertEqual(german.split(" [")[0], expected("examples")["translate"].splitlines()[0])
        failed = subprocess.run([program, ROOT, "a", "b"], capture_output=True, text=True)
        self.assertEqual(failed.returncode, 1)
        self.assertIn("config.json", failed.stderr)
        print(both)
        return both

    def test_c(self):
        self.check(os.environ["STREAM_C"])

    def test_choosing(self):
        """transformers' greedy text goes on with " the", so that is the best choice and the best token."""
        self.assertRegex(expected("examples")["greedy_loop"], r"\A the capital ")
        lines = output(os.environ["CHOOSE_C"], *ARGUMENTS[:2], " the", " the capital", " banana").splitlines()
        (one, two, wrong), best = [float(line.split()[0]) for line in lines[:3]], lines[4:]
        self.assertTrue(0 > one > two > wrong, lines)
        self.assertEqual((len(best), best[0]), (3, lines[0]))

    @unittest.skipUnless(shutil.which("rustc"), "SKIPPED: rustc is not installed")
    def test_rust_prints_what_c_does(self):
        libraries = Path(os.environ["GRADUS_C"]).parent
        with tempfile.TemporaryDirectory() as folder:
            program = Path(folder, "stream_rust")
            flags = ["--edition=2021", "-Dwarnings", "-L", libraries, f"-Clink-arg=-Wl,-rpath,{libraries}"]
            subprocess.run(["rustc", *flags, ROOT / "examples" / "c_api" / "stream.rs", "-o", program], check=True)
            self.assertEqual(self.check(program), output(os.environ["STREAM_C"], *ARGUMENTS))


if __name__ == "__main__":
    need_downloads(GPT2, T5)
    unittest.main(verbosity=2)
