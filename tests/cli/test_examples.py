"""Runs each example that tests/tutorial does not. A model's texts are transformers', from tests/parity/expected."""

import array
import json
import os
import re
import subprocess
import sys
import tempfile
import unittest
import wave
from pathlib import Path

BIN = Path(os.environ["GRADUS_BIN"])
PARITY = Path(__file__).resolve().parents[1] / "parity"
EXPECTED = json.loads((PARITY / "expected" / "examples.json").read_text())


def output(name, *arguments):
    return subprocess.run([BIN / name, *arguments], stdout=subprocess.PIPE, text=True, check=True).stdout


class Offline(unittest.TestCase):
    def test_tensors(self):
        self.assertEqual(output("tensors"), "[1, 0] int32[2] on cpu\n[[-1, 5, 2],\n [-1, 0, 3]] float[2, 3] on cpu\n")

    def test_attention_is_torchs(self):
        expected = (Path(__file__).resolve().parents[1] / "tensor" / "attention.txt").read_text().split()
        for ours, theirs in zip(output("attention").split(), expected, strict=True):
            self.assertAlmostEqual(float(ours), float(theirs), delta=1e-5)

    def test_thrust_step(self):
        self.assertEqual(output("thrust_step"), "4 6 8 10 \n")

    def test_own_transformer(self):
        self.assertEqual(output("own_transformer"), "1 2 1 2 \n0 0 0 0 \n")

    def test_own_family(self):
        folder = PARITY / "checkpoints" / "olmo2"
        self.assertEqual(output("own_family", folder), (folder / "expected.txt").read_text())


class WithModels(unittest.TestCase):
    def test_texts(self):
        for name in sorted(EXPECTED.keys() - {"greedy_loop"}):
            with self.subTest(name):
                self.assertEqual(output(name), EXPECTED[name] + "\n")

    def test_first_text_from_the_headers_alone(self):
        self.assertEqual(output("first_text_from_headers"), EXPECTED["greedy_loop"] + "\n")

    def test_the_loop_that_a_first_run_shows(self):
        self.assertEqual(output("first_run"), EXPECTED["greedy_loop"] + "\n")

    def test_fast_loop(self):
        self.assertEqual(output("fast_loop"), EXPECTED["greedy_loop"] + "\n")

    def test_whisper(self):
        expected = json.loads((PARITY / "expected" / "whisper-tiny.json").read_text())
        path = Path(self.enterContext(tempfile.TemporaryDirectory())) / "speech.wav"
        subprocess.run(["flite", "-voice", "slt", "-t", expected["speech"], path], check=True)
        done = subprocess.run([BIN / "transcribe", path], capture_output=True, text=True, check=True)
        self.assertEqual([int(word) for word in done.stderr.split()[:-1]], expected["ids"])
        self.assertEqual(done.stdout, expected["text"] + "\n")

        with wave.open(str(path)) as mono:
            samples = array.array("h", mono.readframes(mono.getnframes()))

        def write(copies, channels, rate):
            with wave.open(str(path), "wb") as file:
                file.setparams((channels, 2, rate, 0, "NONE", ""))
                file.writeframes(array.array("h", (sample for sample in samples for _ in range(copies))).tobytes())

        write(copies=6, channels=2, rate=48000)
        self.assertIn("ships before dawn", output("transcribe", path))
        write(copies=1, channels=1, rate=2000)
        self.assertIn("30 seconds", subprocess.run([BIN / "transcribe", path], capture_output=True, text=True).stderr)

    def test_watermark(self):
        green, total = map(int, re.search(r"(\d+) of (\d+) tokens are green", output("watermark")).groups())
        self.assertGreater(green, 0.75 * total)

    def test_pack_model(self):
        with tempfile.TemporaryDirectory() as parent:
            folder = Path(parent, "packed")
            self.assertIn("Paris", output("pack_model", folder))
            self.assertLess((folder / "model.safetensors").stat().st_size, 135e6 * 5 / 8)

    def test_own_beams(self):
        self.assertEqual(output("own_beams"), EXPECTED["translate"].splitlines()[0] + "\n")

    def test_extract_json(self):
        self.assertRegex(output("extract_json"), r"\A Paris.\nMarie Curie, 36, Paris\n\Z")

    def test_the_shell_lines_of_the_manual(self):
        page = (Path(__file__).resolve().parents[2] / "docs" / "command-line.md").read_text()
        first, resumed, ranks = re.findall(r"```sh\n(.*?)```", page, re.DOTALL)
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        (folder / "build").mkdir()
        (folder / "build" / "bin").symlink_to(BIN)
        line = {"prompt": "The capital of France is", "options": "max_new_tokens=20"}
        (folder / "prompts.jsonl").write_text(json.dumps(line))

        def shell(block):
            command = ["bash", "-ec", f'PATH="$0:$PATH"\n{block}'.replace(" M ", " openai-community/gpt2 "), BIN]
            return subprocess.run(command, cwd=folder, input="", stdout=subprocess.PIPE, text=True, check=True).stdout

        self.assertRegex(shell(first), r"\w.*\n(Yes|No)\n")
        for block in [resumed, ranks] if (BIN / "gradus_mpi").exists() else [resumed]:
            shell(block)
            (answer,) = json.loads((folder / "answers.jsonl").read_text())["sequences"]
            self.assertEqual(answer["text"], EXPECTED["greedy_loop"])


if __name__ == "__main__":
    sys.path.append(str(Path(__file__).resolve().parents[1] / "support"))
    import published

    published.main(BIN, "examples")
