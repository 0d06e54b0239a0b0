"""Usage: test_command_line.py SIMULATED [REAL]: the command line, linked with each back end."""

import json
import os
import subprocess
import sys
import unittest
from pathlib import Path

MODEL = Path(__file__).resolve().parents[1] / "parity" / "checkpoints" / "llama"
PROGRAMS = sys.argv[1:]
OPTIONS = ["", "do_sample,seed=1", "num_beams=2", "num_beams=2,static_shapes,bucket_width=4"]


def generate(program, device, *more):
    lines = "".join(json.dumps({"ids": [5, 6 + i], "options": options}) + "\n" for i, options in enumerate(OPTIONS))
    command = [program, "generate", "--model", MODEL, "--device", device, "--options", "max_new_tokens=6"]
    command += ["--input", "-", "--json", "--stats", *more]
    return subprocess.run(
        command, input=lines, capture_output=True, text=True, env=os.environ | {"CUDA_VISIBLE_DEVICES": "-1"}
    )


def tokens(run):
    return [json.loads(line)["sequences"][0]["ids"] for line in run.stdout.splitlines()]


class DeviceCuda(unittest.TestCase):
    def test_a_batch_gives_the_tokens_of_cpu(self):
        expected = tokens(generate(PROGRAMS[0], "cpu"))
        self.assertEqual(len(expected), len(OPTIONS))
        run = generate(PROGRAMS[0], "cuda")
        self.assertEqual(tokens(run), expected, run.stderr)
        self.assertIn("graphs 3", run.stderr)  # The prompt's, and two buckets for rows of 3 to 7 tokens.

    def test_integer_weights_give_the_tokens_of_emulated(self):
        expected = tokens(generate(PROGRAMS[0], "emulated", "--weights", "q4"))
        self.assertNotEqual(expected, tokens(generate(PROGRAMS[0], "emulated")))
        run = generate(PROGRAMS[0], "cuda", "--weights", "q4")
        self.assertEqual(tokens(run), expected, run.stderr)

    @unittest.skipIf(len(PROGRAMS) < 2, "needs nvcc")
    def test_without_a_gpu_it_says_so(self):
        run = generate(PROGRAMS[1], "cuda")
        self.assertEqual(run.returncode, 1)
        self.assertRegex(run.stderr, "gpu<0>: (there is no NVIDIA driver|no such device)")


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
