"""Released flags and commands of the chat. This file is never edited: see docs/compatibility.md."""

import subprocess
import unittest

import test_commands as commands


class Chat(unittest.TestCase):
    setUp = commands.Commands.setUp
    run_gradus = commands.Commands.run_gradus

    def test_version(self):
        self.assertRegex(subprocess.check_output([commands.GRADUS, "--version"], text=True), r"\Agradus \d+\.\d+\.\d+")

    def test_commands(self):
        flags = ["--no-history", "--regex", "12"]
        self.assertEqual(self.run_gradus("chat", *flags, text="A\n/clear\n/help\n").split(), ["12", "12"])


if __name__ == "__main__":
    unittest.main()
