"""The command `pack`, and the flag `--activations`. Once released, this file is never edited."""

import json
import unittest
from pathlib import Path

import test_commands


class Pack(unittest.TestCase):
    setUp = test_commands.Commands.setUp
    run_gradus = test_commands.Commands.run_gradus

    def logprobs(self, *flags):
        answer = self.run_gradus(
            "generate", "--prompt", "AB", "--chat", "--json", "--options", "max_new_tokens=3", *flags
        )
        return json.loads(answer)["sequences"][0]["logprobs"]

    def test_pack(self):
        adapter = Path(__file__).parents[1] / "parity" / "checkpoints" / "lora"
        flags = ["--weights", "q8", "--adapter", adapter, "--threads", "1"]
        rounded_as_it_loads = self.logprobs(*flags)
        self.assertEqual(
            self.run_gradus("pack", *flags, "--calibration-samples", "0", "--output", self.folder / "packed"), ""
        )
        self.run_gradus("pack", "--output", self.folder / "packed", status=1)
        self.run_gradus("pack", status=2)
        self.model = self.folder / "packed"
        self.assertEqual(self.logprobs(), rounded_as_it_loads)

    def test_a_packed_draft_keeps_its_own_weights(self):
        self.run_gradus("pack", "--calibration-samples", "1", "--output", self.folder / "draft")
        self.assertEqual(
            self.logprobs("--weights", "q8", "--draft", self.folder / "draft"), self.logprobs("--weights", "q8")
        )

    def test_activations(self):
        self.assertEqual(self.logprobs("--activations", "f32"), self.logprobs())
        self.assertNotEqual(self.logprobs("--activations", "bf16"), self.logprobs("--weights", "bf16"))


if __name__ == "__main__":
    unittest.main()
