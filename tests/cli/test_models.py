"""How the command line finds a model and loads it. The Hub is a mock, on loopback."""

import os
import re
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path
from unittest import mock

import test_commands as commands
from test_commands import GRADUS, answers, run, write
from test_console import on_terminal

ROOT = Path(__file__).resolve().parents[2]
sys.path.append(str(ROOT / "tests" / "hub"))
from mock_hub import NAME, Hub  # noqa: E402

setUpModule = commands.setUpModule


def files_in(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


class Case(unittest.TestCase):
    def setUp(self):
        self.hub = Hub()
        self.addCleanup(self.hub.close)
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        kept = {name: value for name, value in os.environ.items() if "SAN_" in name or "LD_" in name}
        own = {"HOME": str(self.folder), "HF_ENDPOINT": self.hub.front.url, "TERM": "xterm"}
        self.enterContext(mock.patch.dict(os.environ, kept | own, clear=True))
        self.hub.publish(files_in(commands.MODEL))


class Names(Case):
    def test_an_address_or_a_trailing_slash_names_a_model_a_draft_or_an_adapter(self):
        lines = [{"prompt": "ab", "options": "max_new_tokens=5"}]
        expected = answers("generate", lines)
        for name in (f"{NAME}/", f"https://huggingface.co/{NAME}", f"hf.co/{NAME}/tree/main", f"{commands.MODEL}/"):
            self.assertEqual(answers("generate", lines, model=name), expected)
            self.assertEqual(answers("generate", lines, "--draft", name), expected)
            self.assertEqual(answers("tokenize", [{"text": "a"}], model=name)[0]["ids"], [4])

        adapter = commands.PARITY / "checkpoints" / "lora"
        self.hub.publish(files_in(adapter), "lora")
        adapted = answers("generate", lines, "--adapter", f"https://huggingface.co/{NAME}/tree/lora")
        self.assertEqual(adapted, answers("generate", lines, "--adapter", adapter))
        self.assertNotEqual(adapted, expected)

    def test_gguf_is_named_as_the_cause_with_what_to_do(self):
        file, blob = (write(name, b"GGUF\3\0\0\0") for name in ("tiny.gguf", "sha256-0123"))
        (self.folder / "tiny.gguf").symlink_to(file)
        if "no such file" in run("chat", model="missing.gguf", status=1)[1]:
            self.skipTest("this gradus is built with llama.cpp")
        for model in (file, blob, f"https://huggingface.co/{NAME}/resolve/main/tiny.gguf"):
            for command in (["chat"], ["serve"], ["generate", "--prompt", "a"], ["tokenize", "--input", "-"]):
                message = run(*command, model=model, lines=["a"], status=1)[1]
                self.assertRegex(message, "GGUF file.* without llama.cpp.* safetensors.*-DGRADUS_WITH_LLAMA_CPP=ON")
        self.assertIn(f"give {self.folder}/tiny.gguf itself", run("chat", model=self.folder, status=1)[1])
        self.assertIn("GGUF file is run from disk", run("chat", model=f"{NAME}-GGUF", status=1)[1])


class Progress(Case):
    def test_a_load_that_lasts_has_a_bar_on_a_terminal_and_nowhere_else(self):
        """A draft is fetched in the course of loading, so a slow Hub makes that last."""

        def linger(request, reply):
            if request.path.endswith("/main/config.json"):
                time.sleep(1)

        self.hub.front.fault = linger
        flags = ["--prompt", "a", "--regex", "b", "--draft", NAME]
        shown = on_terminal("stderr", "generate", "--model", commands.MODEL, *flags)
        self.assertRegex(shown, r"loading +\[\.+\] .* of .*\r(.*\r)*.*loading +\[#+\] [\d.]+ kB\n\Z")
        self.assertEqual(run("generate", *flags), ("b\n", ""))

    def test_a_load_of_less_than_a_second_has_none(self):
        start = time.monotonic()
        shown = on_terminal("stderr", "generate", "--model", commands.MODEL, "--prompt", "a", "--regex", "b")
        if shown:
            self.assertGreaterEqual(time.monotonic() - start, 1, shown)


class Version(unittest.TestCase):
    def test_it_is_the_project_s(self):
        version = re.search(r"project\(gradus VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text()).group(1)
        self.assertEqual(subprocess.check_output([GRADUS, "--version"], text=True), f"gradus {version}\n")


if __name__ == "__main__":
    unittest.main()
