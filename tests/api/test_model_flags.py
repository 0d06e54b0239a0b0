"""The flags that choose a model and its formats. Once released, this file is never edited."""

import math
import os
import unittest

from command_case import CommandCase
from counting_case import LLAMA, distance
from counting_model import LOGPROBS, write_adapter, write_hub_cache


class ModelFlags(CommandCase):
    def test_revision(self):
        os.environ |= write_hub_cache(self.folder / "cache")
        self.model = "tests/counting"
        self.assertEqual(self.words("generate", "--prompt", "5"), ["6789"])
        self.assertEqual(self.words("generate", "--prompt", "5", "--revision", "short"), ["6"])

    def test_adapter(self):
        adapter = ["--adapter", write_adapter(self.folder / "adapter")]
        self.assert_near(self.logprobs("5", "6z", *adapter), [math.log(0.25), math.log(0.55)])
        self.assertEqual(self.words("generate", "--prompt", "5", "--options", "max_new_tokens=2", *adapter), ["zz"])
        self.assertEqual(self.words("chat", "--options", "max_new_tokens=2", *adapter, text="5\n"), ["zz"])

    def test_activations(self):
        self.assert_near(self.logprobs("5", "6xyz", "--activations", "f32"), LOGPROBS)
        self.assertTrue(1e-4 < distance(self.logprobs("5", "6xyz", "--activations", "bf16"), LOGPROBS) < 0.3)

    def test_activations_where_no_logprob_is_shown(self):
        """A bias brings "x" within 0.0003 of "a", on either side. Only exact scores tell the two sides apart."""
        options = [f"max_new_tokens=1,sequence_bias=[[[120],{math.log(2) + gap}]]" for gap in (-3e-4, 3e-4)]
        for command in (["generate", "--prompt", "a"], ["chat"]):
            for name, is_exact in [("f32", True), ("bf16", False)]:
                texts = [self.words(*command, "--activations", name, "--options", each, text="a\n") for each in options]
                self.assertEqual(texts == [["a"], ["x"]], is_exact)

    def test_fewer_bits_are_less_exact(self):
        self.model = LLAMA
        text = [5], list(range(6, 60))
        exact = self.logprobs(*text, "--weights", "f32")
        self.assert_near(self.logprobs(*text, "--weights", "stored"), exact)

        def error(*flags):
            return distance(self.logprobs(*text, *flags), exact)

        self.assertTrue(1e-5 < error("--weights", "f16") < error("--weights", "bf16"))
        self.assertTrue(1e-5 < error("--weights", "q8") < error("--weights", "q6") < error("--weights", "q4"))
        self.assertTrue(1e-5 < error("--options", "kv_cache_f16") < error("--options", "kv_cache_fp8"))

    def test_a_draft_is_loaded_and_changes_no_token(self):
        for command in (["generate", "--prompt", "5"], ["chat"]):
            for flags in (["--draft", self.model], ["--lookup"]):
                self.assertEqual(self.words(*command, *flags, text="5\n"), ["6789"])
            self.run_gradus(*command, "--draft", self.folder / "missing", text="5\n", status=1)


if __name__ == "__main__":
    unittest.main()
