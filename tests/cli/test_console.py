"""The command line among its surroundings: a terminal, a full disk, and numbers that a shell made."""

import json
import os
import pty
import shutil
import subprocess
import tty
import unittest

import test_commands as commands
from test_commands import GRADUS, answers, run

setUpModule = commands.setUpModule

CONTROLS = "\x1b[\x07\x9b\x7f\ra\tb\nc"
VISIBLE = "\\u001b[\\u0007\\u009b\\u007f\\u000da\tb\nc"


def on_terminal(stream, *arguments, lines=b""):
    """What a terminal receives as `stream`."""
    reader, writer = pty.openpty()
    tty.setraw(writer)
    streams = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, stream: writer}
    subprocess.run([GRADUS, *arguments], input=lines, **streams)
    os.write(writer, b"\0")
    shown = b""
    while not shown.endswith(b"\0"):
        shown += os.read(reader, 4096)
    os.close(writer)
    os.close(reader)
    return shown[:-1].decode()


class Terminal(unittest.TestCase):
    def test_generated_controls_are_shown_and_not_obeyed(self):
        model = shutil.copytree(commands.MODEL, commands.FOLDER / "controls")
        tokenizer = json.loads((model / "tokenizer.json").read_text())
        vocabulary = tokenizer["model"]["vocab"]
        for old, new in zip("BCDEFGH", "\x1b\x07\x9b\x7f\r\t\n", strict=True):
            vocabulary[new] = vocabulary.pop(old)
        (model / "tokenizer.json").write_text(json.dumps(tokenizer))
        forced = ("--regex", CONTROLS.replace("[", "\\["))
        self.assertEqual(run("generate", "--prompt", "a", *forced, model=model)[0], CONTROLS + "\n")
        for command in (["generate", "--prompt", "a"], ["generate", "--input", "-"], ["chat"]):
            self.assertEqual(on_terminal("stdout", *command, "--model", model, *forced, lines=b"a\n"), VISIBLE + "\n")
        line = on_terminal("stdout", "generate", "--prompt", "a", "--json", "--model", model, *forced)
        self.assertTrue(line.strip().isprintable())
        self.assertEqual(json.loads(line)["sequences"][0]["text"], CONTROLS)

    def test_so_are_those_in_messages(self):
        generate = ("generate", "--model", commands.MODEL)
        line = json.dumps({"prompt": "a", "options": "a\x1bc"}).encode()
        for arguments in (["--input", "-"], ["--input", "a\x1bc"], ["--prompt", "a", "--device", "a\x1bc"]):
            shown = on_terminal("stderr", *generate, *arguments, lines=line)
            self.assertEqual(("a\\u001bc" in shown, "\x1b" in shown), (True, False), shown)
        self.assertIn("a\x1bc", run("generate", "--input", "-", lines=line, status=1)[1])


class Shell(unittest.TestCase):
    def test_a_failed_write_fails_every_command(self):
        model = ("--model", commands.MODEL)
        for arguments, line in [
            (["options"], {}),
            (["--help"], {}),
            (["chat", "--help"], {}),
            (["chat", *model, "--regex", "a"], "a"),
            (["score", *model, "--input", "-"], {"prompt": "a", "continuation": "b"}),
            (["tokenize", *model, "--input", "-"], {"text": "a"}),
            (["match", *model, "--input", "-"], {"regex": "a", "texts": []}),
        ]:
            with self.subTest(arguments), open("/dev/full", "w") as full:
                done = subprocess.run([GRADUS, *arguments], input=json.dumps(line), stdout=full, stderr=-1, text=True)
                self.assertEqual(
                    (done.returncode, done.stderr), (1, "gradus: standard output: No space left on device\n")
                )

    def test_numbers_are_decimal(self):
        lines = [{"id": i, "ids": [5], "options": "max_new_tokens=1"} for i in range(12)]
        for skip in ("010", "08", " 010", "+010", "00"):
            self.assertEqual(answers("generate", lines, "--skip", skip)[0]["id"], int(skip))
        for flag in ("--threads", "--batch-size", "--cache-limit", "--gguf-cache-tokens"):
            answers("generate", lines[:1], flag, "09")
        self.assertIn("more than 10", run("chat", "--max-context-length", "010", lines=["a" * 20], status=1)[1])
        for skip in ("-01", "1.5", "1e1", ""):
            run("generate", "--prompt", "a", "--skip", skip, status=2)


if __name__ == "__main__":
    unittest.main()
