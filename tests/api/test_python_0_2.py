"""The Python names that are new in 0.2.0. Once released, this file is never edited."""

import asyncio
import functools
import inspect
import json
import pickle
import shutil
import tempfile
import unittest
from pathlib import Path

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
split_reasoning thinking_budget draft cancel top_logprobs"""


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

    def test_keywords(self):
        expected = {*KEYWORDS.split(), *gradus.GenerationOptions.__annotations__}
        self.assertLessEqual(expected, set(gradus.CallOptions.__annotations__))

    def test_attributes(self):
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()), "model")
        shutil.copytree(Path(__file__).parents[1] / "parity" / "checkpoints" / "llama", folder)
        model = {"type": "BPE", "vocab": {"a": 0, "b": 1, "7": 2}, "merges": []}
        (folder / "tokenizer.json").write_text(json.dumps({"model": model, "decoder": {"type": "Fuse"}}))
        pipeline = pickle.loads(pickle.dumps(gradus.Pipeline(folder)))

        async def streamed():
            stream = pipeline.astream("a", grammar=gradus.Grammar.regex("7", eager=True), draft="lookup")
            self.assertEqual([piece async for piece in stream], ["7"])
            return stream.completion

        reply = asyncio.run(streamed())
        counts = "tokens_in tokens_reused tokens_out tokens_drafted tokens_accepted"
        for value, kind, names in [
            (reply, gradus.Completion, "top_logprobs reasoning tool_calls statistics parsed"),
            (reply.statistics, gradus.Statistics, f"{counts} time_to_first_token duration tokens_per_second"),
            (pipeline.score("a", ["7"])[0], gradus.Score, "ids logprobs score perplexity top_logprobs"),
            (pipeline.start("a"), gradus.State, "ids __len__ __copy__"),
            (pipeline.status(), gradus.Status, "queued running prefixes cache_bytes"),
            (gradus.ToolCall(id="1", name="f", arguments={}), gradus.ToolCall, "id name arguments function"),
            (gradus.Cancellation(), gradus.Cancellation, "requested"),
        ]:
            self.assertIsInstance(value, kind)
            self.assertEqual([name for name in names.split() if not hasattr(value, name)], [])


if __name__ == "__main__":
    unittest.main()
