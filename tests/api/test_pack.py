"""The command `pack`. Once released, this file is never edited."""

import os
import unittest

from command_case import CommandCase
from counting_case import LLAMA, distance
from counting_model import LOGPROBS, write_adapter, write_hub_cache


class Pack(CommandCase):
    def pack(self, name, *flags):
        self.assertEqual(self.run_gradus("pack", "--output", self.folder / name, "--threads", "1", *flags).stdout, "")
        return self.folder / name

    def test_the_weights_are_rounded_and_the_folder_is_whole(self):
        packed = [self.pack(name, "--weights", name) for name in ("f32", "bf16")]
        packed += [self.pack("q8", "--weights", "q8", "--calibration-samples", "0")]
        packed += [self.pack("q4", "--calibration-samples", "0")]
        sizes = [sum(file.stat().st_size for file in folder.iterdir()) for folder in packed]
        self.assertTrue(sizes[0] > sizes[1] > sizes[2] > sizes[3])
        self.model = packed[0]
        self.assert_near(self.logprobs("5", "6xyz"), LOGPROBS)
        self.model = packed[2]
        self.assertTrue(1e-4 < distance(self.logprobs("5", "6xyz"), LOGPROBS) < 0.3)
        self.assertEqual(self.words("chat", text="5\n"), ["6789"])

    def test_the_adapter_is_merged(self):
        self.model = self.pack("packed", "--weights", "f32", "--adapter", write_adapter(self.folder / "adapter"))
        self.assertEqual(self.words("generate", "--prompt", "5", "--options", "max_new_tokens=2"), ["zz"])

    def test_revision(self):
        os.environ |= write_hub_cache(self.folder / "cache")
        self.model = "tests/counting"
        self.model = self.pack("packed", "--weights", "f32", "--revision", "short")
        self.assertEqual(self.words("generate", "--prompt", "5"), ["6"])

    def test_calibration_changes_the_rounding(self):
        self.model = LLAMA
        first, second = [self.pack(count, "--calibration-samples", count) for count in "01"]
        self.assertNotEqual(*((each / "model.safetensors").read_bytes() for each in (first, second)))

    def test_a_packed_draft_keeps_its_own_weights(self):
        draft = self.pack("draft", "--calibration-samples", "0")
        self.assertEqual(self.words("generate", "--prompt", "5", "--weights", "q8", "--draft", draft), ["6789"])

    def test_no_folder_is_overwritten(self):
        self.run_gradus("pack", "--output", self.pack("packed", "--weights", "f32"), status=1)
        self.run_gradus("pack", status=2)


if __name__ == "__main__":
    unittest.main()
