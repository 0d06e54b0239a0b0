"""Python's scores, and its state for a decoding loop. Once released, this file is never edited."""

import copy
import math
import unittest

from counting_case import LLAMA, distance
from counting_model import LOGPROBS, ids, logits_after
from pipeline_case import PipelineCase

import gradus


class Scores(PipelineCase):
    def test_score(self):
        likely, unlikely = self.pipeline.score("5", ["6x", ids("z")], top_logprobs=1)
        self.assertIsInstance(likely, gradus.Score)
        self.assertEqual((likely.ids, unlikely.ids), (ids("6x"), ids("z")))
        self.assert_near([*likely.logprobs, likely.score], [*LOGPROBS[:2], math.log(1 / 8)])
        self.assert_near([likely.perplexity, unlikely.perplexity / 10], [math.sqrt(8), 1])
        tokens, logprobs = zip(*(best for (best,) in likely.top_logprobs), strict=True)
        self.assertEqual(list(tokens), ids("67"))
        self.assert_near(logprobs, [LOGPROBS[0]] * 2)

    def test_a_state(self):
        state = self.pipeline.start("45")
        self.assertIsInstance(state, gradus.State)
        self.assert_near(state.logits().tolist(), logits_after("5"))
        forks = state.fork(), copy.copy(state)
        state.append(ord("6"))
        state.append(ids("78"))
        self.assertEqual((state.ids, len(state), state.logits().argmax()), (ids("45678"), 5, ord("9")))
        state.truncate(1)
        self.assertEqual((state.ids, state.logits().argmax()), (ids("4"), ord("5")))
        self.assertEqual([each.ids for each in forks], [ids("45")] * 2)

    def test_a_state_s_cache_follows_its_tokens(self):
        pipeline = gradus.Pipeline(LLAMA, threads=1)
        state = pipeline.start([5, 6, 7])
        before = state.logits()
        fork = state.fork()
        state.truncate(1)
        state.append([8, 7])
        self.assertGreater(distance(state.logits(), before), 1e-3)
        self.assert_near(state.logits(), pipeline.start([5, 8, 7]).logits())
        fork.append(9)
        self.assert_near(fork.logits(), pipeline.start([5, 6, 7, 9]).logits())


if __name__ == "__main__":
    unittest.main()
