"""The Python module on published models."""

import pickle
import subprocess
import sys
import unittest

import numpy
from fixtures import ROOT, expected, need_downloads

import gradus

GPT2, SMOL = "openai-community/gpt2", "HuggingFaceTB/SmolLM2-135M-Instruct"
T5 = "google-t5/t5-small"


class Published(unittest.TestCase):
    def test_gpt2_gives_transformers_text(self):
        pieces = list(gradus.Pipeline(GPT2).stream("The capital of France is", max_new_tokens=20))
        self.assertEqual(("".join(pieces), len(pieces)), (expected("examples")["greedy_loop"], 20))

    def test_a_chat_gives_transformers_prompts_and_replies(self):
        pipeline = gradus.Pipeline(SMOL)
        self.assertEqual((pipeline.config.im_start_id, pipeline.config.im_end_id), (1, 2))
        chat, history = pipeline.chat(), []
        for turn in expected("SmolLM2-135M-Instruct")["turns"][:2]:
            self.assertEqual(pipeline.tokenizer.encode_history([*history, turn["user"]], 512), turn["prompt"])
            reply = chat.say(turn["user"], max_new_tokens=40)
            self.assertEqual((reply.ids, reply.text), (turn["ids"], turn["text"]))
            history += [turn["user"], turn["text"]]

    def test_a_processor_allows_the_word_start_mark_that_decoding_drops(self):
        words = gradus.Tokenizer.load(gradus.resolve(T5))
        label = gradus.Grammar.regex("entailment|neutral|contradiction")
        processor = gradus.LogitsProcessor(label, gradus.Vocabulary.from_tokenizer(words, [1]))
        scores = processor(numpy.array([[0]]), numpy.zeros((1, 32128), numpy.float32))
        self.assertEqual(scores[0, words.find("▁contradiction")], 0)

    def test_a_pickle_names_the_commit_and_not_this_machine_s_cache(self):
        folder, pickled = gradus.resolve(GPT2), pickle.dumps(gradus.Pipeline(GPT2))
        self.assertEqual((folder.name.encode() in pickled, bytes(folder) in pickled), (True, False))
        text = pickle.loads(pickled).generate("The capital of France is", max_new_tokens=20).text
        self.assertEqual(text, expected("examples")["greedy_loop"])

    def test_the_tour(self):
        tour = ROOT / "examples" / "python" / "tour.py"
        lines = subprocess.check_output([sys.executable, tour], text=True).splitlines()
        self.assertEqual(lines[:3], [" Paris.", "The capital of France is Paris.", "['city']"])
        self.assertRegex(lines[3], r"\A (?!Paris)\w+")
        self.assertEqual(lines[-1], "[-inf -inf -inf   0.] Ongoing")


if __name__ == "__main__":
    need_downloads(GPT2, SMOL, T5)
    unittest.main()
