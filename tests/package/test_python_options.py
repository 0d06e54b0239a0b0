"""Which packages and options the Python module can do without. It only configures."""

import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
WITHOUT = "-DCMAKE_DISABLE_FIND_PACKAGE_{}=ON".format


class Options(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.build = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))

    def configure(self, *options, status=0):
        """Gives the output on one line."""
        fresh = ["-UGRADUS_*", "-UCMAKE_DISABLE_*", "-UCMAKE_REQUIRE_*", "-USKBUILD", "-UCLI11_DIR"]
        command = [
            os.environ["CMAKE"],
            "-S",
            ROOT,
            "-B",
            self.build,
            "-GNinja",
            f"-DPython_EXECUTABLE={sys.executable}",
        ]
        command += [*fresh, "-DGRADUS_BUILD_PYTHON=ON", "-DGRADUS_BUILD_EXAMPLES=OFF", *options]
        done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        self.assertEqual(done.returncode, status, done.stdout)
        return " ".join(done.stdout.split())

    def has_command(self):
        return "gradus_cli" in (self.build / "build.ninja").read_text()

    def test_the_module_needs_no_option_for_serving(self):
        self.configure("-DGRADUS_WITH_SERVING=OFF", "-DGRADUS_BUILD_EXAMPLES=ON")
        self.configure("-DGRADUS_WITH_SERVING=OFF", "-DSKBUILD=2")
        self.assertFalse(self.has_command())

    def test_the_package_has_the_command_if_there_is_cli11(self):
        self.configure("-DSKBUILD=2")
        self.assertTrue(self.has_command())
        self.assertIn("libcli11-dev", self.configure("-DSKBUILD=2", WITHOUT("CLI11")))
        self.assertFalse(self.has_command())

    def test_a_wheel_for_others_insists_on_the_command(self):
        output = self.configure("-DSKBUILD=2", WITHOUT("CLI11"), "-DGRADUS_PYTHON_NEEDS_COMMAND=ON", status=1)
        self.assertIn("libcli11-dev", output)

    def test_the_one_new_package_is_named(self):
        self.assertIn("libexpected-dev", self.configure(WITHOUT("tl-expected"), status=1))


if __name__ == "__main__":
    unittest.main()
