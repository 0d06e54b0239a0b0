"""Scores, best tokens and load options in C, against transformers' logits for the tiny checkpoints."""

import json
import math
import os
import shutil
import sys
import tempfile
import unittest
from concurrent.futures import ThreadPoolExecutor
from ctypes import byref, c_float
from pathlib import Path
from unittest import mock

import c_api
import numpy
from c_api import Backend, Continuation, ScoreParams, call, ids_array, library
from fixtures import CHECKPOINTS, ROOT
from numpy.testing import assert_allclose
from safetensors.numpy import load_file
from test_c_api import GREEDY, PROMPT, Case

sys.path.append(str(ROOT / "tests" / "hub"))
from mock_hub import NAME, Hub  # noqa: E402

LLAMA = CHECKPOINTS / "llama"


def reference(name):
    """A prompt, a continuation, and transformers' log-probabilities at the continuation's last 49 places."""
    recorded = load_file(CHECKPOINTS / name / "expected.safetensors")
    logits = recorded["logits"][:-1].astype(numpy.float64)
    logprobs = logits - numpy.log(numpy.exp(logits).sum(axis=1, keepdims=True))
    prompt = recorded["prompt"].tolist()
    if "target" in recorded:
        return prompt, recorded["target"].tolist()[1:], logprobs
    return prompt[:-49], prompt[-49:], logprobs


def error_of(backend, name):
    prompt, continuation, logprobs = reference(name)
    ((ours, _),) = backend.score(prompt, [continuation])
    return numpy.abs(ours[-49:] - logprobs[range(49), continuation[-49:]]).max()


def check_best(pairs, logprobs, width):
    ids = numpy.argsort(-logprobs, axis=1)[:, :width]
    assert [each for each, _ in pairs] == ids.flatten().tolist()
    assert_allclose([each for _, each in pairs], numpy.take_along_axis(logprobs, ids, 1).flatten(), atol=1e-3)


class Scores(Case):
    def test_they_are_transformers(self):
        for name in ("llama", "gpt2", "t5"):
            self.assertLess(error_of(Backend(CHECKPOINTS / name), name), 1e-3)

    def test_each_continuation_gets_its_own_scores_and_best_tokens(self):
        prompt, continuation, logprobs = reference("llama")
        others = [[token] for token in range(logprobs.shape[1])]
        *firsts, (whole, best) = self.backend.score(prompt, [*others, continuation], width=3)
        assert_allclose([ours for (ours,), _ in firsts], logprobs[0], atol=1e-3)
        assert_allclose(whole, logprobs[range(49), continuation], atol=1e-3)
        check_best(best, logprobs, 3)
        self.assertEqual(self.backend.score(prompt, []), [])

    def test_a_row_that_is_wider_than_the_vocabulary_is_filled_up(self):
        ((_, best),) = self.backend.score([5], [[6, 7]], width=70)
        for row in (best[:70], best[70:]):
            self.assertEqual((sorted(each for each, _ in row[:67]), row[67:]), ([*range(67)], [(-1, -math.inf)] * 3))

    def test_the_callback_gets_the_model_s_own_best_tokens(self):
        prompt, _, logprobs = reference("llama")

        def best(**settings):
            seen = []

            def note(token, _):
                seen.append([(each.id, each.logprob) for each in token.top_logprobs[: token.top_logprobs_count]])
                return 0

            return self.backend.generate(prompt, note, capacity=4, ignore_eos_token=1, **settings), seen

        ids, seen = best(top_logprobs=5, temperature=3, top_k=2)
        check_best(seen[0], logprobs[:1], 5)
        self.assertEqual(sum(seen, []), self.backend.score(prompt, [ids], width=5)[0][1])
        self.assertEqual(best(temperature=3, top_k=2), (ids, [[]] * 4))

    def test_threads_score_while_others_generate(self):
        backend = Backend(LLAMA, threads=1)
        with ThreadPoolExecutor(4) as pool:
            pairs = [
                (pool.submit(error_of, backend, "llama"), pool.submit(backend.generate, PROMPT, capacity=len(GREEDY)))
                for _ in range(4)
            ]
        self.assertEqual([(error.result() < 1e-3, ids.result()) for error, ids in pairs], [(True, GREEDY)] * 4)

    def test_failures_name_their_cause_and_write_nothing(self):
        backend, invalid, kept = self.backend, c_api.INVALID_ARGUMENT, (c_float * 1)(7)

        def after_a_good_one(continuation, width=0):
            both = (Continuation * 2)(Continuation(ids_array([5]), 1, kept, (c_api.TokenLogprob * 1)()), continuation)
            call("score", backend.handle, ids_array([5]), 1, byref(ScoreParams(16, width)), both, 2)

        for status, message, action in [
            (invalid, "no tokens", lambda: backend.score([], [[5]])),
            (invalid, "continuation 1 has no tokens", lambda: after_a_good_one(Continuation())),
            (invalid, "67", lambda: backend.score([67], [[5]])),
            (invalid, "67", lambda: after_a_good_one(Continuation(ids_array([67]), 1, kept))),
            (invalid, "-1", lambda: backend.score([5], [[-1, 5]])),
            (invalid, "continuation 1: ids: is null", lambda: after_a_good_one(Continuation(None, 1, kept))),
            (invalid, "1: logprobs: is null", lambda: after_a_good_one(Continuation(ids_array([5]), 1))),
            (invalid, "1: top_logprobs: is null", lambda: after_a_good_one(Continuation(ids_array([5]), 1, kept), 1)),
            (
                invalid,
                "continuations: is null",
                lambda: call("score", backend.handle, ids_array([5]), 1, None, None, 1),
            ),
            (c_api.LIMIT_EXCEEDED, "512", lambda: backend.score([5] * 500, [[5] * 20])),
            (c_api.LIMIT_EXCEEDED, "more than 256", lambda: backend.score([5], [[5]], width=257)),
            (c_api.LIMIT_EXCEEDED, "more than 256", lambda: backend.generate([5], top_logprobs=2**32)),
        ]:
            with self.subTest(message), self.fails(status, message):
                action()
        self.assertEqual(kept[0], 7)
        library.gradus_backend_shutdown(backend.handle)
        with self.fails(c_api.CANCELLED, "shut down"):
            backend.score([5], [[5]])


class Loading(Case):
    def test_an_adapter_gives_peft_s_scores(self):
        self.assertLess(error_of(Backend(LLAMA, adapter=bytes(CHECKPOINTS / "lora")), "lora"), 1e-3)
        self.assertGreater(error_of(self.backend, "lora"), 0.1)
        with self.fails(c_api.NOT_FOUND, "/no/adapter: no such folder"):
            Backend(LLAMA, adapter=b"/no/adapter")

    def test_activations_are_rounded_beside_the_weights(self):
        weights_alone, both = (
            error_of(Backend(LLAMA, weights=b"bf16", activations=name), "llama") for name in (b"f32", b"bf16")
        )
        self.assertTrue(weights_alone != both and both < 0.5, (weights_alone, both))
        with self.fails(c_api.INVALID_ARGUMENT, "activations: 'q4' is not one of f32, bf16"):
            Backend(LLAMA, activations=b"q4")

    def test_progress_tells_of_downloads_and_weights_and_can_end_either(self):
        hub = Hub()
        self.addCleanup(hub.close)
        hub.publish({path.name: path.read_bytes() for path in LLAMA.iterdir()})
        home = self.enterContext(tempfile.TemporaryDirectory())
        self.enterContext(mock.patch.dict(os.environ, {"HOME": home, "HF_ENDPOINT": hub.front.url}, clear=True))

        for last in (b"model.safetensors", None):
            with self.fails(c_api.CANCELLED, "progress callback"):
                Backend(NAME, progress=c_api.Progress(lambda file, *_, last=last: file == last))
        shutil.rmtree(Path(home, ".cache"))

        seen = []
        address = f"https://huggingface.co/{NAME}"
        Backend(address, progress=c_api.Progress(lambda *now: seen.append(now) or 0), progress_user_data=12)
        size = (LLAMA / "model.safetensors").stat().st_size
        reads = seen[seen.index((b"model.safetensors", size, size, 12)) + 1 :]
        total = sum(tensor.nbytes for tensor in load_file(LLAMA / "model.safetensors").values())
        self.assertEqual((reads[-1], reads), ((None, total, total, 12), sorted(reads)))
        self.assertGreater(len(set(reads)), 5)

    def test_the_generation_config_can_be_left_out(self):
        folder = shutil.copytree(LLAMA, Path(self.enterContext(tempfile.TemporaryDirectory()), "model"))
        (folder / "generation_config.json").write_text(json.dumps({"suppress_tokens": GREEDY[:1]}))
        self.assertNotEqual(Backend(folder).generate(PROMPT, capacity=1), GREEDY[:1])
        self.assertEqual(Backend(folder, no_generation_config=1).generate(PROMPT, capacity=1), GREEDY[:1])


if __name__ == "__main__":
    unittest.main()
