"""Builds and repairs the wheel, installs it in a new environment, and runs the manual's examples there.

GRADUS_WHEEL_PYTHON may name another Python to install it for.
"""

import ast
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import unittest
import urllib.request
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
EXPECTED = ROOT / "tests" / "parity" / "expected"
SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"
SCRATCH = tempfile.TemporaryDirectory()
WORK = Path(SCRATCH.name).resolve()
BIN = WORK / "environment" / "bin"
# What every Linux with glibc has, by the manylinux standard.
EVERYWHERE = r"linux-vdso|ld-linux|lib(c|m|dl|rt|pthread|resolv|z|gcc_s|stdc\+\+)\.so"
USER = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")} | {"PATH": str(BIN)}


def run(*command, env=USER):
    return subprocess.run(command, cwd=WORK, env=env, stdout=subprocess.PIPE, text=True, check=True).stdout


def example(name):
    return run("python", shutil.copy(ROOT / "examples" / "python" / f"{name}.py", WORK)).splitlines()


def setUpModule():
    source = WORK / "source"
    shutil.copytree(ROOT, source, ignore=shutil.ignore_patterns("build", "tests", ".git", ".*_cache"))
    tools = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}", "CCACHE_BASEDIR": str(source)}
    # The build folder lies where the checkout's does, so that ccache sees the same commands.
    settings = ["-Cbuild-dir=build", "-Ccmake.define.GRADUS_PYTHON_NEEDS_COMMAND=ON"]
    run(sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", *settings, "-w", "built", source, env=tools)
    run(sys.executable, "-m", "auditwheel", "repair", "-w", "repaired", *WORK.glob("built/*.whl"), env=tools)
    shutil.rmtree(source)
    run(os.environ.get("GRADUS_WHEEL_PYTHON", sys.executable), "-m", "venv", BIN.parent)
    run("pip", "install", "-q", "--only-binary=:all:", *WORK.glob("repaired/*.whl"))


class Wheel(unittest.TestCase):
    def test_it_is_for_every_python_and_brings_its_libraries(self):
        (wheel,) = WORK.glob("repaired/*.whl")
        self.assertRegex(wheel.name, r"-cp310-abi3-manylinux_")
        (package,) = BIN.parent.glob("lib/*/site-packages/gradus")
        for binary in (package / "_native.abi3.so", package / "bin" / "gradus"):
            libraries = run(shutil.which("ldd"), binary).splitlines()
            foreign = [line for line in libraries if str(BIN.parent) not in line and not re.search(EVERYWHERE, line)]
            self.assertEqual(foreign, [])
            self.assertTrue(any("libcurl" in line for line in libraries))

    def test_twenty_records_are_what_their_sentences_say(self):
        sentences = re.findall(r'^    "(.*)",$', (ROOT / "examples/python/extract.py").read_text(), re.MULTILINE)
        records = [line.split(", ") for line in example("extract")]
        self.assertEqual(len(records), 20)
        for (name, age, city), sentence in zip(records, sentences, strict=True):
            self.assertEqual([name], re.findall(r"[A-Z]\w+ [A-Z]\w+", sentence))
            self.assertEqual([age], re.findall(r"\d+", sentence))
            self.assertEqual([city], re.findall(r" (?:in|from|to) ([A-Z]\w+)", sentence))

    def test_multiple_choice_gives_transformers_scores(self):
        *lines, summary = example("multiple_choice")
        expected = [list(each.values()) for each in json.loads((EXPECTED / "choices.json").read_text()).values()]
        for line, scores in zip(lines, expected, strict=True):
            for ours, theirs in zip(line.split(), scores, strict=True):
                self.assertAlmostEqual(float(ours), theirs, delta=1e-3)
        self.assertEqual(summary, f"{sum(max(each) == each[0] for each in expected)} of 4 right")

    def test_the_sampler_goes_back_and_its_forks_differ(self):
        rollbacks, texts = zip(*(line.split(" ", 1) for line in example("sampler")), strict=True)
        self.assertGreater(sum(map(int, rollbacks)), 0)
        self.assertEqual(len({ast.literal_eval(text) for text in texts}), 3)
        self.assertNotIn("Eiffel Tower", "".join(texts))

    def test_the_tool_loop(self):
        called, answer, recalled = example("tool_loop")
        self.assertEqual(called, "get_temperature: Paris")
        self.assertIn("21", answer)
        self.assertIn("Paris", recalled)

    def test_tasks_together(self):
        france, _, japan, streamed = example("together")
        turn = json.loads((EXPECTED / "SmolLM2-135M-Instruct.json").read_text())["turns"][0]
        self.assertEqual((france, japan, streamed), (" Paris 5", " Tokyo 5", turn["text"]))

    def test_the_command_serves(self):
        command = ["gradus", "serve", "--model", SMOL, "--host", "127.0.0.1", "--port", "0"]
        server = self.enterContext(subprocess.Popen(command, cwd=WORK, env=USER, stderr=subprocess.PIPE, text=True))
        self.addCleanup(server.kill)
        address = next(found[0] for line in server.stderr if (found := re.search(r"http://127\.0\.0\.1:\d+/v1", line)))
        turn = json.loads((EXPECTED / "SmolLM2-135M-Instruct.json").read_text())["turns"][0]
        body = {"messages": [{"role": "user", "content": turn["user"]}], "temperature": 0, "max_tokens": 40}
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(f"{address}/chat/completions", json.dumps(body).encode(), timeout=120) as response:
            self.assertEqual(json.load(response)["choices"][0]["message"]["content"], turn["text"])
        server.terminate()
        self.assertEqual(server.wait(), 0)


if __name__ == "__main__":
    probes = [
        ["-m", "pip", "download", "-q", "--no-deps", "--retries", "0", "-d", WORK / "probe", "nanobind-backend"],
        ["-c", f"import huggingface_hub; huggingface_hub.hf_hub_download({SMOL!r}, 'config.json')"],
    ]
    with SCRATCH:
        if not os.environ.get("CI") and any(subprocess.run([sys.executable, *each]).returncode for each in probes):
            print("SKIPPED, for want of a download: the wheel's dependencies, or a model")
            sys.exit(77)
        unittest.main()
