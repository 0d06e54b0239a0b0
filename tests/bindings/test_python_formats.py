"""Packed folders and activations in bf16, against transformers' logits."""

import os
import signal
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import numpy
from fixtures import CHECKPOINTS, tiny_chat_model
from safetensors.numpy import load_file

import gradus

FOLDER, TOKENIZER = tiny_chat_model()


def error_of(pipeline, name="llama"):
    """The largest difference from transformers' logits."""
    recorded = load_file(CHECKPOINTS / name / "expected.safetensors")
    return numpy.abs(pipeline.start(recorded["prompt"]).logits() - recorded["logits"][-1]).max()


class Formats(unittest.TestCase):
    def setUp(self):
        self.output = Path(self.enterContext(tempfile.TemporaryDirectory()), "packed")

    def test_bf16_activations_change_the_logits_a_little(self):
        exact, rounded = (
            error_of(gradus.Pipeline(FOLDER, weights="bf16", activations=each)) for each in ("f32", "bf16")
        )
        self.assertNotEqual(exact, rounded)
        self.assertLess(rounded, 0.2)
        self.assertRaisesRegex(ValueError, "activations: 'f8' is not one of", gradus.Pipeline, FOLDER, activations="f8")

    def test_a_packed_folder_has_the_rounded_weights_and_the_text(self):
        pipeline = gradus.Pipeline(gradus.pack(FOLDER, self.output, "q8", progress=False))
        self.assertTrue(1e-3 < error_of(pipeline) < 0.2)
        self.assertEqual(pipeline.tokenizer.encode_history(["a"], 99), TOKENIZER.encode("<s>user:a|A:").ids)
        with self.assertRaisesRegex((OSError, ValueError), "packed"):
            gradus.pack(FOLDER, self.output, progress=False)

    def test_an_adapter_is_packed_in(self):
        gradus.pack(FOLDER, self.output, "f32", adapter=CHECKPOINTS / "lora", progress=False)
        self.assertLess(error_of(gradus.Pipeline(self.output), "lora"), 5e-4)

    def test_progress_is_shown_and_ctrl_c_leaves_nothing(self):
        program = """import gradus, signal, sys
signal.signal(signal.SIGINT, signal.default_int_handler)
gradus.pack(*sys.argv[1:], calibration_samples=4096)"""
        environment = os.environ | {"HF_HUB_DISABLE_PROGRESS_BARS": "0"}
        command = [sys.executable, "-c", program, FOLDER, self.output]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=environment) as child:
            self.assertIn("reading", child.stderr.readline())
            child.send_signal(signal.SIGINT)
            errors = child.stderr.read()
        self.assertEqual((errors.splitlines()[-1], list(self.output.parent.iterdir())), ("KeyboardInterrupt", []))


if __name__ == "__main__":
    unittest.main()
