"""The flags that bound a run or report on it. Once released, this file is never edited."""

import subprocess
import unittest

from command_case import GRADUS, CommandCase


class RunFlags(CommandCase):
    def test_version(self):
        self.assertRegex(subprocess.check_output([GRADUS, "--version"], text=True), r"\d+\.\d+\.\d+")

    def test_reports_go_to_standard_error(self):
        quiet = self.run_gradus("generate", "--input", "-", text="5\n")
        for flag in ("--stats", "--progress"):
            loud = self.run_gradus("generate", "--input", "-", flag, text="5\n")
            self.assertEqual(loud.stdout, quiet.stdout)
            self.assertGreater(len(loud.stderr), len(quiet.stderr))

    def test_skip(self):
        self.assertEqual(self.words("generate", "--input", "-", "--skip", "2", text="5\n6\n\n7\n8\n"), ["89", "9"])

    def test_cache_limit(self):
        """A token's keys and values take 512 bytes, so 4,000 take 2 MiB."""
        lines = [{"prompt": "5"}, {"prompt": "5" * 4000}]
        answers = self.answers("generate", lines, "--cache-limit", "1", "--options", "max_new_tokens=1", status=1)
        self.assertEqual(["error" in each for each in answers], [False, True])

    def test_counts_are_checked_and_change_no_token(self):
        for flag in ("--batch-size", "--threads", "--cache-limit"):
            self.assertEqual(self.words("generate", "--input", "-", flag, "1", text="5\n7\n"), ["6789", "89"])
            self.run_gradus("generate", "--prompt", "5", flag, "many", status=2)


if __name__ == "__main__":
    unittest.main()
