"""What Python's calls for one prompt give. Once released, this file is never edited."""

import math
import pickle
import unittest

from counting_model import END, LOGPROBS, ids, user
from option_cases import CASES
from pipeline_case import PipelineCase

import gradus


class Generate(PipelineCase):
    def test_the_completion(self):
        for prompt in ("7", ids("7"), user("7")):
            reply = self.pipeline.generate(prompt)
            self.assertIsInstance(reply, gradus.Completion)
            self.assertEqual((reply.text, reply.ids, reply.parsed), ("89", [*ids("89"), END], 89))
            self.assertEqual((reply.finish_reason, reply.complete, reply.seed), ("eos", True, None))
            self.assertEqual((reply.reasoning, reply.tool_calls), ("", []))
            self.assert_near([*reply.logprobs, reply.score / 3], [LOGPROBS[0]] * 4)
        self.assertEqual(pickle.loads(pickle.dumps(reply)), reply)

    def test_each_option_is_a_keyword(self):
        for prompt, options, expected in CASES:
            with self.subTest(options):
                self.assertLessEqual(set(options), set(gradus.GenerationOptions.__annotations__))
                (replies,) = self.pipeline.generate_batch([prompt], **options)
                self.assertEqual({each.text for each in replies}, expected)

    def test_top_logprobs(self):
        (best,) = self.pipeline.generate("5", max_new_tokens=1, top_logprobs=2).top_logprobs
        tokens, logprobs = zip(*best, strict=True)
        self.assertEqual(list(tokens), ids("6x"))
        self.assert_near(logprobs, LOGPROBS[:2])

    def test_a_config_holds_and_keywords_win(self):
        config = gradus.GenerationConfig(max_length=3, do_sample=False)
        self.assertEqual(self.pipeline.generate("5", config).text, "67")
        self.assertEqual(self.pipeline.generate("5", config, max_length=4).text, "678")
        with self.assertWarns(UserWarning):
            reply = self.pipeline.generate("345", gradus.GenerationConfig(max_length=3, max_context_length=1, top_k=1))
        self.assertEqual(reply.text, "67")

    def test_a_processor_edits_the_scores(self):
        seen = []

        def never_seven(tokens, scores):
            seen.append(list(tokens))
            scores[ord("7")] = -math.inf

        self.assertEqual(self.pipeline.generate("5", processor=never_seven, max_new_tokens=2).text, "6x")
        self.assertEqual(seen, [ids("5"), ids("56")])

    def test_a_stream_returns_its_completion(self):
        returned = []

        def pieces():
            returned.append((yield from self.pipeline.stream("5")))

        self.assertEqual(("".join(pieces()), returned[0].text), ("6789", "6789"))

    def test_generate_next_token(self):
        self.assertEqual(self.pipeline.model.generate_next_token(ids("45")), ord("6"))
        self.assertEqual(self.pipeline.model.generate_next_token(ids("45"), suppress_tokens=ids("6")), ord("x"))

    def test_cancel(self):
        cancellation = gradus.Cancellation()
        self.assertEqual(
            (self.pipeline.generate("5", cancel=cancellation).text, cancellation.requested), ("6789", False)
        )
        cancellation.request()
        reply = self.pipeline.generate("a", cancel=cancellation, max_new_tokens=4000)
        self.assertEqual((reply.finish_reason, cancellation.requested), ("cancelled", True))

    def test_statistics(self):
        first, second = (self.pipeline.generate("a" * 300, max_new_tokens=2).statistics for _ in range(2))
        self.assertIsInstance(first, gradus.Statistics)
        self.assertEqual((first.tokens_in, first.tokens_reused, first.tokens_out), (300, 0, 2))
        self.assertEqual((first.tokens_drafted, first.tokens_accepted), (0, 0))
        self.assertTrue(0 < second.tokens_reused <= 300)
        self.assertTrue(0 < first.time_to_first_token <= first.duration)
        self.assertAlmostEqual(first.tokens_per_second * first.duration, 2)

    def test_draft(self):
        for draft in ("lookup", gradus.Pipeline(self.model)):
            reply = self.pipeline.generate("a" * 20, draft=draft, max_new_tokens=16)
            self.assertEqual(reply.text, "a" * 16)
            self.assertTrue(0 < reply.statistics.tokens_accepted <= reply.statistics.tokens_drafted)


if __name__ == "__main__":
    unittest.main()
