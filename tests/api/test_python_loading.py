"""How Python loads and packs a model. Once released, this file is never edited."""

import math
import os
import pickle
import unittest

from counting_case import LLAMA, distance
from counting_model import END, LOGPROBS, START, ids, write_adapter, write_hub_cache, write_model
from pipeline_case import PipelineCase

import gradus


def error_of(pipeline):
    return distance(pipeline.score("5", ["6xyz"])[0].logprobs, LOGPROBS)


class Loading(PipelineCase):
    def test_formats(self):
        self.assertLess(error_of(gradus.Pipeline(self.model, weights="f32", activations="f32")), 1e-4)
        for formats in ({"weights": "bf16"}, {"activations": "bf16"}):
            self.assertTrue(1e-4 < error_of(gradus.Pipeline(self.model, **formats)) < 0.3)

    def test_an_adapter_is_merged_also_after_pickling_or_packing(self):
        adapter = write_adapter(self.folder / "adapter")
        merged = gradus.Pipeline(self.model, adapter=adapter)
        packed = gradus.pack(self.model, self.folder / "packed", "f32", adapter=adapter, threads=1, progress=False)
        for pipeline in (merged, pickle.loads(pickle.dumps(merged)), gradus.Pipeline(packed)):
            self.assert_near(pipeline.score("5", ["z"])[0].logprobs, [math.log(0.55)])

    def test_revision(self):
        os.environ |= write_hub_cache(self.folder / "cache")
        name = "tests/counting"
        self.assertEqual([gradus.resolve(name).name, gradus.resolve(name, revision="short").name], ["a" * 40, "b" * 40])
        self.assertEqual(gradus.Pipeline(name, revision="short").generate("5").text, "6")
        packed = gradus.pack(name, self.folder / "packed", "f32", revision="short", progress=False)
        self.assertEqual(gradus.Pipeline(packed).generate("5").text, "6")

    def test_pack_rounds_and_calibrates(self):
        def packed(name, *weights, samples):
            folder = gradus.pack(LLAMA, self.folder / name, *weights, calibration_samples=samples, progress=False)
            self.assertEqual(folder, self.folder / name)
            return (folder / "model.safetensors").read_bytes()

        plain = packed("plain", samples=0)
        self.assertLess(len(plain), len(packed("wider", "q8", samples=0)))
        self.assertNotEqual(plain, packed("calibrated", samples=1))

    def test_pack_shows_progress(self):
        for progress in (False, True):
            with self.standard_error() as path:
                gradus.pack(LLAMA, self.folder / str(progress), calibration_samples=1, progress=progress)
            self.assertEqual(path.stat().st_size > 0, progress)

    def test_the_config(self):
        config = self.pipeline.config
        self.assertEqual((config.model_type, config.vocab_size, config.num_hidden_layers), ("llama", 128, 2))
        self.assertEqual((config.max_length, config.eos_token_id, config.intermediate_size), (4096, END, 32))

    def test_another_tokenizer(self):
        other = write_model(self.folder / "other", adds_start=True)
        words = gradus.Pipeline(self.model, other).tokenizer
        self.assertEqual(words.encode("a</s>"), [START, *ids("a"), END])
        self.assertEqual(words.encode("a</s>", add_special_tokens=False, parse_special_tokens=False), ids("a</s>"))
        self.assertEqual(words.decode([*ids("a"), END]), "a</s>")
        self.assertEqual(words.decode([*ids("a"), END], skip_special_tokens=True), "a")


if __name__ == "__main__":
    unittest.main()
