"""The effect of each generation option on the command line. Once released, this file is never edited."""

import unittest

from command_case import CommandCase
from counting_model import LOGPROBS, ids
from option_cases import CASES


class Options(CommandCase):
    def sequences(self, prompt, options, *flags):
        (answer,) = self.answers("generate", [{"prompt": prompt}], "--options", options, *flags)
        return answer["sequences"]

    def test_each_option(self):
        answers = self.answers("generate", [{"prompt": prompt, "options": options} for prompt, options, _ in CASES])
        for (_, options, expected), answer in zip(CASES, answers, strict=True):
            with self.subTest(options):
                self.assertEqual({each["text"] for each in answer["sequences"]}, expected)

    def test_beams_come_best_first_and_their_length_counts(self):
        best, second = self.sequences("a", "num_beams=2,num_return_sequences=2,max_new_tokens=2,length_penalty=2")
        self.assert_near([best["score"], second["score"]], [2 * LOGPROBS[0] / 4, sum(LOGPROBS[:2]) / 4])

    def test_finish_reasons(self):
        reasons = {"do_sample=false": "eos", "max_new_tokens=1": "length", 'stop_strings=["7"]': "stop"}
        for options, reason in (reasons | {"max_time=1e-9": "time"}).items():
            self.assertEqual(self.sequences("5", options)[0]["finish_reason"], reason)

    def test_max_input_length(self):
        lines = [{"prompt": "45"}, {"prompt": "345"}]
        answers = self.answers("generate", lines, "--options", "max_input_length=2", status=1)
        self.assertEqual(["error" in each for each in answers], [False, True])

    def test_seeds(self):
        def samples(options):
            return self.texts([{"prompt": "a"}] * 2, "--options", f"do_sample,max_new_tokens=40,{options}")

        three, again = samples("seed=3")
        four, _ = samples("seed=4")
        self.assertEqual(three, again)
        self.assertNotEqual(three, four)
        self.assertEqual(samples("seed=3,distinct_seeds"), [three, four])
        self.assertNotEqual(samples("seed=3,torch_rng")[0], three)

    def test_top_logprobs(self):
        (generated,) = self.sequences("5", "max_new_tokens=2,top_logprobs=3")
        (scored,) = self.answers("score", [{"prompt": "5", "continuation": "6z"}], "--options", "top_logprobs=3")
        for answer in (generated, scored):
            for best, expected in zip(answer["top_logprobs"], ["6xy", "7xy"], strict=True):
                self.assertEqual([each["id"] for each in best], ids(expected))
                self.assert_near([each["logprob"] for each in best], LOGPROBS[:3])


if __name__ == "__main__":
    unittest.main()
