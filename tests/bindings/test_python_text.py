"""The tokenizers against tiktoken and tokenizers."""

import unittest

import tiktoken
from fixtures import tiny_chat_model

import gradus

FOLDER, REFERENCE = tiny_chat_model()
PIECES = [*(bytes([byte]) for byte in range(256)), b"ab", b"abc", b" a", b"\xc3\xa9", b"bb"]
RANKS = {piece: rank for rank, piece in enumerate(PIECES)}
SPECIALS = {"<|end|>": 300}
PATTERN = r" ?\p{L}+|\s+(?!\S)|\s+|."


class Tokenizers(unittest.TestCase):
    def test_tiktoken(self):
        ours = gradus.Tiktoken(RANKS, SPECIALS, PATTERN)
        theirs = tiktoken.Encoding("test", pat_str=PATTERN, mergeable_ranks=RANKS, special_tokens=SPECIALS)
        for text in ("", "abcabbb  abé<|end|>a\0b 🦊"):
            self.assertEqual(ids := ours.encode(text), theirs.encode(text, allowed_special="all"))
            self.assertEqual(ours.encode_ordinary(text), theirs.encode_ordinary(text))
            self.assertEqual(ours.decode(ids), text)
        self.assertEqual(ours.encode_single_piece(b"\xffabc a"), [255, 257, 258])
        self.assertEqual(ours.encode_single_piece("é"), [259])
        self.assertEqual(ours.decode([0xC3]), "\ufffd")

    def test_bad_tables(self):
        self.assertRaisesRegex(TypeError, "ranks: .* 1 maps to 2", gradus.Tiktoken, {1: 2}, {}, PATTERN)
        self.assertRaisesRegex(TypeError, "special_tokens: ", gradus.Tiktoken, RANKS, {"a": "b"}, PATTERN)
        self.assertRaisesRegex(ValueError, "tiktoken", gradus.Tiktoken, RANKS, {}, "(")

    def test_tokenizer_json(self):
        ours, ids = gradus.Tokenizer.load(FOLDER), REFERENCE.encode("<s>abé").ids
        self.assertEqual((ours.encode("<s>abé"), ours.encode("<s>abé", 2)), (ids, ids[-2:]))
        self.assertEqual((ours.decode(ids), ours.decode(ids, skip_special_tokens=True)), ("<s>abé", "abé"))
        self.assertEqual((ours.find("<s>"), ours.find("ab")), (3, None))
        self.assertNotIn(3, ours.encode("<s>", parse_special_tokens=False))

    def test_a_vocabulary_from_either_kind_of_tokenizer_allows_no_special_token_but_its_end(self):
        for tokenizer in (gradus.Tokenizer.load(FOLDER), REFERENCE):
            engine = gradus.Engine(gradus.Grammar.regex("[^a]*"), gradus.Vocabulary.from_tokenizer(tokenizer, [2]))
            engine.compute_allowed_token_ids()
            self.assertEqual(engine.get_disallowed_token_ids_from_last_computation(), [0, 1, 3, 4])


if __name__ == "__main__":
    unittest.main()
