"""Scores and states against transformers' logits, and every family against its tokens."""

import contextlib
import copy
import math
import tempfile
import unittest

import numpy
from fixtures import CHECKPOINTS, option_mixes, plain_case, tiny_chat_model
from safetensors.numpy import load_file
from tokenizers import Tokenizer, models, pre_tokenizers

import gradus

FOLDER, TOKENIZER = tiny_chat_model()
PROMPT, GREEDY = plain_case("llama")
PIPELINE = gradus.Pipeline(FOLDER)
ADAPTERS = ["dora", "lora", "lora-everywhere"]
# OLMo 2 is a lesson's own family.
MODELS = sorted({path.name for path in CHECKPOINTS.iterdir()} - {"olmo2", *ADAPTERS})


def load(name):
    return gradus.Pipeline(CHECKPOINTS / name, weights="f32")


def recorded(name):
    """The encoder's input or else None, the decoder's row, and transformers' logits after each of its last 50."""
    arrays = load_file(CHECKPOINTS / name / "expected.safetensors")
    prompt = arrays["prompt"].tolist()
    return (
        (prompt, arrays["target"].tolist(), arrays["logits"])
        if "target" in arrays
        else (None, prompt, arrays["logits"])
    )


def assert_close(ours, theirs):
    numpy.testing.assert_allclose(ours, theirs, atol=5e-4, rtol=0)


class Families(unittest.TestCase):
    def test_each_gives_transformers_tokens(self):
        cases = [(name, case) for name in MODELS for case in option_mixes(name, "families")]
        self.assertGreater(len(cases), 30)
        for name, case in cases:
            actual = load(name).generate_batch(case["prompts"], **case["options"])
            self.assertEqual([each.ids for (each,) in actual], [each["ids"] for (each,) in case["expected"]], name)

    def test_each_state_goes_forward_back_and_into_forks(self):
        # Dynamic rope turns a row that is read in one piece otherwise than one that grows.
        for name in set(MODELS) - {"llama-dynamic"}:
            with self.subTest(name):
                source, row, logits = recorded(name)
                state = load(name).start(source or row[:-20])
                state.append(row[len(state) : -10])
                assert_close(state.logits(), logits[-11])
                fork = state.fork()
                fork.append([7, 8, 9])
                fork.logits()
                for back in range(10, 0, -1):
                    state.append(row[-back])
                    assert_close(state.logits(), logits[-back])
                fork.truncate(len(row) - 40)
                assert_close(fork.logits(), logits[-41])
                fork.append(row[-40:])
                assert_close(fork.logits(), logits[-1])
                self.assertEqual((state.ids, fork.ids), (row, row))

    def test_an_adapter_loads_beside_its_model_or_in_its_place(self):
        for name in ADAPTERS:
            _, row, logits = recorded(name)
            with self.subTest(name), contextlib.chdir(CHECKPOINTS):
                assert_close(gradus.Pipeline(name).start(row).logits(), logits[-1])
        _, row, logits = recorded("lora")
        assert_close(gradus.Pipeline(FOLDER, adapter=CHECKPOINTS / "lora").start(row).logits(), logits[-1])


class States(unittest.TestCase):
    def test_a_greedy_loop_gives_transformers_tokens(self):
        state = PIPELINE.start(PROMPT)
        for _ in GREEDY:
            state.append(state.logits().argmax())
        self.assertEqual(state.ids, PROMPT + GREEDY)

    def test_logits_are_the_caller_s_own_and_copies_are_forks(self):
        state = PIPELINE.start(PROMPT)
        state.logits()[:] = 0
        for fork in (copy.copy(state), copy.deepcopy(state)):
            fork.append(numpy.array(GREEDY[:2]))
            self.assertEqual((fork.logits().argmax(), len(fork)), (GREEDY[2], len(PROMPT) + 2))
        self.assertEqual((state.logits().argmax(), state.logits().dtype), (GREEDY[0], numpy.float32))

    def test_a_prompt_that_is_cut_is_like_a_shorter_one_even_with_dynamic_rope(self):
        _, row, logits = recorded("llama-dynamic")
        state = load("llama-dynamic").start(row + [5] * 80)
        state.truncate(len(row))
        assert_close(state.logits(), logits[-1])

    def test_a_refusal_leaves_it_as_it_was(self):
        state = PIPELINE.start(PROMPT)
        for kind, message, action in [
            (ValueError, "67 is outside the vocabulary", lambda: state.append([5, 67])),
            (ValueError, "-1 is not a token id", lambda: state.append(-1)),
            (ValueError, "512 positions", lambda: state.append([5] * 512)),
            (TypeError, "token ids, not str", lambda: state.append("a")),
            (TypeError, "float", lambda: state.append(1.5)),
            (ValueError, "0 is not between 1 and", lambda: state.truncate(0)),
            (ValueError, "not between", lambda: state.truncate(len(PROMPT) + 1)),
            (ValueError, "no tokens", lambda: PIPELINE.start([])),
            (ValueError, "67", lambda: PIPELINE.start([67])),
        ]:
            with self.subTest(message), self.assertRaisesRegex(kind, message):
                action()
        self.assertEqual((state.ids, state.logits().argmax()), (PROMPT, GREEDY[0]))


class Scores(unittest.TestCase):
    def test_they_are_transformers(self):
        for name in ("llama", "qwen3.5"):
            _, row, logits = recorded(name)
            logprobs = logits - numpy.logaddexp.reduce(logits, axis=-1, keepdims=True)
            best = int(logits[-50].argmax())
            whole, short = load(name).score(row[:-49], [row[-49:], [best]], top_logprobs=3)
            theirs = logprobs[range(49), row[-49:]]
            assert_close(whole.logprobs, theirs)
            assert_close([whole.score / 49, math.log(whole.perplexity)], [theirs.mean(), -theirs.mean()])
            self.assertEqual(
                [[id for id, _ in top] for top in whole.top_logprobs], (-logits[:49]).argsort()[:, :3].tolist()
            )
            self.assertEqual((short.ids, short.top_logprobs[0][0]), ([best], (best, short.score)))

    def test_a_text_gets_the_tokens_that_it_has_after_the_prompt(self):
        folder = self.enterContext(tempfile.TemporaryDirectory())
        marking = Tokenizer(models.BPE({"▁": 5, "a": 6, "b": 7}, []))
        marking.pre_tokenizer = pre_tokenizers.Metaspace()
        marking.save(f"{folder}/tokenizer.json")
        scores = gradus.Pipeline(FOLDER, folder).score("a", ["b", " b"])
        self.assertEqual(scores, PIPELINE.score([5, 6], [[7], [5, 7]]))

    def test_messages_are_a_prompt(self):
        scores = PIPELINE.score([{"role": "user", "content": "a"}], ["bc"])
        self.assertEqual(scores, PIPELINE.score(TOKENIZER.encode("<s>user:a|A:").ids, [TOKENIZER.encode("bc").ids]))

    def test_refusals(self):
        self.assertRaisesRegex(TypeError, "list of continuations", PIPELINE.score, "a", "b")
        self.assertRaisesRegex(ValueError, "continuation 1 has no tokens", PIPELINE.score, "a", ["b", ""])
        self.assertRaisesRegex(ValueError, "temperature: has no effect", PIPELINE.score, "a", ["b"], temperature=2)


if __name__ == "__main__":
    unittest.main()
