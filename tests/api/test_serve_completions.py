"""The fields of POST /v1/completions, and the keys of its reply. Once released, this file is never edited."""

import json
import unittest

from counting_model import LOGPROBS, ids
from option_cases import CASES
from server_case import COMPLETIONS, ServerCase

BOOKKEEPING = {"user": "u", "store": False, "metadata": {"k": "v"}, "service_tier": "auto", "safety_identifier": "s"}
BOOKKEEPING |= {"prompt_cache_key": "k", "prompt_cache_options": {}, "prompt_cache_retention": "24h"}


class Completions(ServerCase):
    def setUp(self):
        super().setUp()
        self.serve("--name", "m", "--max-choices", "200")

    def test_the_reply(self):
        reply = self.complete("45", model="m", best_of=1, stop=None, **BOOKKEEPING)
        self.assertEqual((reply["object"], reply["model"]), ("text_completion", "m"))
        self.assertEqual((type(reply["id"]), type(reply["created"])), (str, int))
        expected = {"index": 0, "text": "6789", "logprobs": None, "finish_reason": "stop"}
        self.assertEqual([{key: choice[key] for key in expected} for choice in reply["choices"]], [expected])
        self.assertEqual([reply["usage"][f"{key}_tokens"] for key in ("prompt", "completion", "total")], [2, 5, 7])

    def test_the_forms_of_a_prompt(self):
        self.assertEqual(self.texts(ids("7")), ["89"])
        self.assertEqual(self.texts([ids("7"), ids("8")]), ["89", "9"])
        choices = self.complete(["7", "8"], n=2)["choices"]
        self.assertEqual([(each["index"], each["text"]) for each in choices], list(enumerate(["89", "89", "9", "9"])))

    def test_where_it_ends(self):
        self.assertEqual(self.texts("a"), ["a" * 16])
        self.assertEqual(self.texts("8", max_tokens=4, ignore_eos=True), ["9aa"])
        for fields, reason in [({"max_tokens": 2}, "length"), ({"stop": "8"}, "stop"), ({"stop": ["q", "89"]}, "stop")]:
            (choice,) = self.complete("5", **fields)["choices"]
            self.assertEqual((choice["text"], choice["finish_reason"]), ("67", reason))

    def test_it_samples_and_a_seed_repeats_that(self):
        def sample(**fields):
            reply = self.complete("a", temperature=None, max_tokens=40, **fields)
            return reply["seed"], reply["choices"][0]["text"]

        seed, text = sample()
        self.assertEqual(sample(seed=seed), (seed, text))
        self.assertNotEqual(sample(seed=1)[1], sample(seed=2)[1])

    def test_logit_bias(self):
        self.assertEqual(self.texts("a", max_tokens=2, logit_bias={str(ord("y")): 2}), ["yy"])

    def test_each_option_is_a_field(self):
        for prompt, options, expected in CASES:
            with self.subTest(options):
                self.assertEqual(set(self.texts(prompt, **{"temperature": None} | options)), expected)

    def test_response_format(self):
        schema = {"type": "json_schema", "json_schema": {"name": "n", "schema": {"const": 12}}}
        self.assertEqual(json.loads(*self.texts("a", response_format=schema)), 12)

    def test_echo_scores_the_prompt(self):
        self.assertEqual(self.texts("7", echo=True, max_tokens=0), ["7"])
        (choice,) = self.complete("56z", echo=True, logprobs=2, max_tokens=1)["choices"]
        logprobs = choice["logprobs"]
        self.assertEqual((choice["text"], logprobs["tokens"]), ("56za", list("56za")))
        self.assertEqual(logprobs["text_offset"], [0, 1, 2, 3])
        self.assertEqual((logprobs["token_logprobs"][0], logprobs["top_logprobs"][0]), (None, None))
        self.assert_near(logprobs["token_logprobs"][1:], [LOGPROBS[0], LOGPROBS[3], LOGPROBS[0]])
        self.assertEqual([set(each) for each in logprobs["top_logprobs"][1:]], [set("6x"), set("7xz"), set("ax")])
        self.assert_near([logprobs["top_logprobs"][2][key] for key in "7x"], LOGPROBS[:2])

    def test_stream(self):
        *chunks, last = self.chunks(COMPLETIONS, prompt="5", stream_options={"include_usage": True})
        choices = [choice for chunk in chunks for choice in chunk["choices"]]
        self.assertEqual(("".join(each["text"] for each in choices), choices[-1]["finish_reason"]), ("6789", "stop"))
        self.assertEqual((last["choices"], last["usage"]["total_tokens"]), ([], 6))


if __name__ == "__main__":
    unittest.main()
