"""The Python names and signatures that are new in 0.2.0. Once released, this file is never edited."""

import functools
import inspect
import unittest

import gradus

CALL = "config=None, *, grammar=None, processor=None, **options"
BATCH = "self, prompts, config=None, *, grammar=None, processor=None, batch_size=32, progress=None, **options"
SIGNATURES = {
    "Pipeline": "model, *, adapter=None, activations='f32', threads=0, max_batch=64, max_cache_bytes=None",
    "pack": "model, output, weights='q4', *, revision='main', adapter=None, calibration_samples=None, "
    "threads=0, progress=True",
    "Pipeline.agenerate": f"self, prompt, {CALL}",
    "Pipeline.astream": f"self, prompt, {CALL}",
    "Pipeline.generate_batch": BATCH,
    "Pipeline.generate_each": BATCH,
    "Pipeline.score": "self, prompt, continuations, **options",
    "Pipeline.start": "self, prompt",
    "Pipeline.status": "self",
    "Pipeline.chat": "self, *, plain_content=None, messages=(), tools=None, parallel_tool_calls=None, "
    "split_reasoning=None, thinking_budget=None",
    "Chat.asay": f"self, text, {CALL}",
    "Chat.astream": f"self, text, {CALL}",
    "Chat.give_results": f"self, results, {CALL}",
    "ChatTokenizer.encode_chat": "self, messages, *, continue_final_message=False, plain_content=False",
    "Grammar.json_schema": "schema, *, strict=None",
    "State.logits": "self",
    "State.append": "self, ids",
    "State.fork": "self",
    "State.truncate": "self, length",
    "ToolCall.run": "self",
    "ToolCall.message": "self, result",
    "Cancellation.request": "self",
    "AsyncStream.aclose": "self",
}
KEYWORDS = """variables plain_content answer_start continue_final_message tools tool_choice parallel_tool_calls
split_reasoning thinking_budget draft cancel"""
OPTIONS = """top_n_sigma xtc_probability xtc_threshold distinct_seeds num_beam_groups diversity_penalty penalty_alpha
dola_layers dry_multiplier dry_base dry_allowed_length dry_sequence_breakers top_logprobs"""
EXPORTED = "AsyncStream CallOptions Cancellation GenerationOptions Score State Statistics Status ToolCall pack"


class Names(unittest.TestCase):
    def test_each_parameter_keeps_its_place_and_default(self):
        for name, text in SIGNATURES.items():
            with self.subTest(name):
                released = inspect.signature(eval(f"lambda {text}: None")).parameters
                current = inspect.signature(functools.reduce(getattr, name.split("."), gradus)).parameters
                for place, old in enumerate(released.values()):
                    self.assertEqual(current[old.name].replace(annotation=old.empty), old)
                    if old.kind is old.POSITIONAL_OR_KEYWORD:
                        self.assertEqual(list(current)[place], old.name)

    def test_exported_names(self):
        self.assertLessEqual(set(EXPORTED.split()), set(gradus.__all__))

    def test_keywords(self):
        self.assertLessEqual(set(OPTIONS.split()), set(gradus.GenerationOptions.__annotations__))
        expected = {*KEYWORDS.split(), *gradus.GenerationOptions.__annotations__}
        self.assertLessEqual(expected, set(gradus.CallOptions.__annotations__))


if __name__ == "__main__":
    unittest.main()
