"""Runs the tutorial's shell blocks, and holds the output that each page shows to what they print.

The build has made the programs, so `cmake --build` only checks that its target is there, and `examples/run` is not
run. Nor is the command that compiles from the headers alone, which takes minutes: it is held to the one that links the
library.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PAGES = ROOT / "docs" / "tutorial"
BIN = Path(os.environ["GRADUS_BIN"])
LIBRARY = os.environ.get("GRADUS_LIBRARY")
GPT2_TEXT = json.loads((ROOT / "tests/parity/expected/examples.json").read_text())["greedy_loop"] + "\n"
ALREADY_BUILT = 'cmake() { [ "$1 $2 $3" = "--build build --target" ] && [ -x "build/bin/$4" ]; }\n'
ENVIRONMENT = {name: value for name, value in os.environ.items() if name != "GRADUS_API_KEY"} | {"LC_ALL": "C.UTF-8"}


def setUpModule():
    global FOLDER
    FOLDER = Path(unittest.enterModuleContext(tempfile.TemporaryDirectory()))
    (FOLDER / "build").mkdir()
    links = {"include": ROOT / "include", "examples": ROOT / "examples", "build/bin": BIN}
    for name, target in (links | ({"build/libgradus_compiled.a": LIBRARY} if LIBRARY else {})).items():
        (FOLDER / name).symlink_to(target)


def blocks(lesson):
    """A page's commands and outputs, in order. A test unpacks them all, so that a new one cannot go unchecked."""
    (page,) = PAGES.glob(f"{lesson}-*.md")
    return re.findall(r"^```(?:sh|text output)\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def shell(command, **options):
    words = ["bash", "-e", "-o", "pipefail", "-c", ALREADY_BUILT + command]
    return subprocess.Popen(words, cwd=FOLDER, env=ENVIRONMENT, stdout=subprocess.PIPE, encoding="utf-8", **options)


def comparable(text):
    """Without spaces at the ends of lines, and without the last digits of log-probabilities, which are not promised."""
    text = re.sub(r"^-\d+\.\d+", lambda number: f"{float(number[0]):.2f}", text, flags=re.MULTILINE)
    return re.sub(r" +\n", "\n", text)


class Lesson(unittest.TestCase):
    def assert_shown(self, printed, shown):
        pattern = ".+".join(map(re.escape, comparable(shown).split("...")))
        self.assertRegex(comparable(printed), re.compile(rf"\A{pattern}\Z", re.DOTALL))

    def check(self, command, shown, status=0, **options):
        with shell(command, **options) as process:
            printed = process.stdout.read()
        self.assertEqual(process.returncode, status, command)
        self.assert_shown(printed, shown)
        return printed


class Offline(Lesson):
    def test_each_page_has_a_test(self):
        tested = {name.split("_")[1] for case in (Offline, WithModels) for name in vars(case) if name[:5] == "test_"}
        self.assertLessEqual({page.name.split("-")[0] for page in PAGES.glob("*.md")}, tested)

    def test_1_the_two_compile_commands_differ_only_by_the_library(self):
        _, _, _, from_headers, with_library = blocks(1)
        library = ("-DGRADUS_COMPILED", "build/libgradus_compiled.a")
        self.assertEqual(from_headers.split(), [word for word in with_library.split() if word not in library])

    def test_3_tensors(self):
        run, shown, compile_it, error = blocks(3)
        self.check(run, shown)
        printed = self.check(compile_it, error, status=1, stderr=subprocess.STDOUT)
        self.assertEqual(printed.count("error:"), 1)

    def test_7_model(self):
        self.assertEqual(self.check(*blocks(7)), "5 6 7 8 9 \n8 9 0 0 0 \n")


class WithModels(Lesson):
    """Beside the page, each text is held to transformers' or to what the lesson says of it."""

    def test_1_with_cmake(self):
        _, run, shown, _, _ = blocks(1)
        self.assertEqual(self.check(run, shown), GPT2_TEXT)

    @unittest.skipUnless(LIBRARY, "the library was not built by GCC")
    def test_1_with_one_command(self):
        _, _, shown, _, with_library = blocks(1)
        self.check(with_library, shown)

    def test_2_text(self):
        printed = self.check(*blocks(2))
        self.assertEqual("".join(re.findall(r"^\d+ '(.*)'$", printed, re.MULTILINE)), "Tokenizers split text")
        self.assertRegex(printed, r"' Paris' stop\n' 4, 5, 6' length\n.*Rome.*\n.*Madrid.*\n\Z")

    def test_4_loop(self):
        self.assertEqual(self.check(*blocks(4)), GPT2_TEXT)

    def test_5_step(self):
        self.assertRegex(self.check(*blocks(5)), r"\A[^eE]{30,}\Z")

    def test_6_strategy(self):
        *lines, city = self.check(*blocks(6)).splitlines(keepends=True)
        scores, texts = zip(*(line.split(" ", 1) for line in lines), strict=True)
        self.assertEqual(list(scores), sorted(scores, key=float, reverse=True))
        self.assertEqual(len({text.split()[0] for text in texts}), 3)
        self.assertEqual(" " + texts[0], GPT2_TEXT)
        self.assertEqual(city, " Paris.\n")

    def test_8_backend(self):
        self.assertEqual(self.check(*blocks(8)[:2]), GPT2_TEXT * 2)

    def test_8_server(self):
        serve, greeting, request, reply = blocks(8)[2:]
        (port,) = re.findall(r"--port (\d+)", serve)
        address = f"http://127.0.0.1:{port}/"
        self.assertEqual(re.findall(r"http://[^/]*/", request), [address])

        # The page's port may be someone else's, so the server takes a free one.
        server = self.enterContext(shell("exec " + serve.replace(port, "0"), stderr=subprocess.STDOUT))
        self.addCleanup(server.terminate)
        printed = ""
        while not (found := re.search(r"^Serving .* (http://127\.0\.0\.1:\d+/).*\n", printed, re.MULTILINE)):
            printed += (line := server.stdout.readline())
            self.assertTrue(line, printed)
        self.assertEqual(found[0], greeting.replace(address, found[1]))
        self.assertIn("Paris", self.check(request.replace(address, found[1]), reply))


if __name__ == "__main__":
    sys.path.append(str(Path(__file__).resolve().parents[1] / "support"))
    import published

    published.main(BIN, "lessons")
