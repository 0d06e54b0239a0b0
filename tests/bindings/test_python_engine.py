"""gradus.Engine against the kbnf package, and the logits processor on NumPy arrays."""

import copy
import itertools
import math
import random
import unittest

import kbnf
import numpy

import gradus

WORDS = {0: b"yes", 1: b"no", 2: b"maybe", 4: b"!"}
ANSWER = "start ::= ('yes' | 'no') '!';"


def engine():
    result = gradus.Engine(ANSWER, gradus.Vocabulary(WORDS))
    result.compute_allowed_token_ids()
    return result


def finite(logits):
    return [[i for i, value in enumerate(row) if value != -math.inf] for row in numpy.atleast_2d(logits)]


class AgainstKbnf(unittest.TestCase):
    def test_every_method_agrees_along_random_walks(self):
        tokens = ["".join(letters).encode() for size in (1, 2) for letters in itertools.product("ab(),;", repeat=size)]
        tokens += [bytes([byte]) for byte in range(256) if byte not in b"ab(),;"]  # kbnf warns of missing bytes.
        names = {i: repr(token) for i, token in enumerate(tokens)}
        grammar = "start ::= item ';'; item ::= #'[ab]{1,3}' | '(' item {',' item} ')';"
        ours = gradus.Engine(grammar, gradus.Vocabulary(dict(enumerate(tokens)), names))
        theirs = kbnf.Engine(grammar, kbnf.Vocabulary({i: kbnf.Token(each) for i, each in enumerate(tokens)}, names))

        def state(each):
            ids = numpy.full((2, len(tokens)), -1, numpy.int64)
            each.write_allowed_token_ids_to_buffer(ids[0].ctypes.data, len(tokens))
            return (
                ids.tolist(),
                each.get_allowed_token_ids_from_last_computation(),
                each.get_number_of_allowed_token_ids(),
                [each.check_if_token_is_allowed(i) for i in range(len(tokens))],
                each.mask_logits(numpy.ones(len(tokens), numpy.float32)).tolist(),
                each.is_finished(),
            )

        rng, finished = random.Random(0), 0
        for _ in range(30):
            for each in (ours, theirs):
                each.reset()
            self.assertEqual(state(ours), state(theirs))
            for each in (ours, theirs):
                each.compute_allowed_token_ids()
            for _ in range(20):
                token = rng.choice(theirs.get_allowed_token_ids_from_last_computation())
                a, b = (each.update_logits(token, numpy.ones(len(tokens), numpy.float32)) for each in (ours, theirs))
                self.assertEqual((a[0].tolist(), str(a[1]), state(ours)), (b[0].tolist(), str(b[1]), state(theirs)))
                if theirs.is_finished():
                    finished += 1
                    break
        self.assertGreater(finished, 5)


class Engines(unittest.TestCase):
    def test_the_mask_changes_only_when_it_is_computed(self):
        first = engine()
        key = first.get_index_of_allowed_token_ids()
        fork = copy.copy(first)
        self.assertIs(first.try_accept_new_bytes(b"no"), gradus.AcceptTokenResult.Ongoing)
        self.assertEqual(first.get_disallowed_token_ids_from_last_computation(), [2, 3, 4])
        for each in (first, fork):
            each.compute_allowed_token_ids()
        ids = numpy.zeros(first.get_number_of_disallowed_token_ids(), numpy.int64)
        first.write_disallowed_token_ids_to_buffer(ids.ctypes.data, len(ids))
        self.assertEqual(ids.tolist(), [0, 1, 2, 3])
        self.assertEqual([each.get_index_of_allowed_token_ids() == key for each in (first, fork)], [False, True])
        self.assertIs(copy.deepcopy(first).try_accept_new_token(4), gradus.AcceptTokenResult.Finished)
        self.assertFalse(first.is_finished())

    def test_writable_arrays_are_masked_in_place(self):
        unaligned = numpy.zeros(25, numpy.uint8)[1:].view(numpy.float32)
        strided = numpy.zeros(12, numpy.float32)[::2]
        shapes_and_dtypes = itertools.product([(5,), (1, 5), (70,)], ["f2", "f4", "f8", ">f4"])
        for logits in [unaligned, strided, *itertools.starmap(numpy.zeros, shapes_and_dtypes)]:
            self.assertIs(engine().mask_logits(logits), logits)
            self.assertEqual(finite(logits), [[0, 1]])

    def test_a_read_only_array_is_copied(self):
        logits = numpy.broadcast_to(numpy.float32(1), (1, 5))
        masked, _ = engine().update_logits(0, logits)
        self.assertEqual((masked.shape, finite(masked), logits.sum()), ((1, 5), [[4]], 5))

    def test_bad_logits_raise_what_kbnf_documents_and_change_nothing(self):
        subject = engine()
        for kind, message, logits in [
            (TypeError, "not list", [0.0] * 5),
            (TypeError, "not int32", numpy.zeros(5, numpy.int32)),
            (TypeError, "not complex64", numpy.zeros(5, numpy.complex64)),
            (AssertionError, r"not \(2, 5\)", numpy.zeros((2, 5))),
            (AssertionError, r"not \(1, 1, 5\)", numpy.zeros((1, 1, 5))),
            (AssertionError, r"not \(\)", numpy.zeros(())),
            (ValueError, "4 for a vocabulary of 5", numpy.zeros(4, numpy.float32)),
        ]:
            with self.subTest(message):
                self.assertRaisesRegex(kind, message, subject.mask_logits, logits)
                self.assertRaisesRegex(kind, message, subject.update_logits, 0, logits)
        self.assertIs(subject.try_accept_new_token(0), gradus.AcceptTokenResult.Ongoing)

    def test_refusals(self):
        subject, words = engine(), gradus.Vocabulary(WORDS)
        for token, message in [(2, "no text"), (3, "not in the"), (-1, "not in the"), (2**40, "not in the")]:
            self.assertRaisesRegex(ValueError, message, subject.try_accept_new_token, token)
        self.assertRaisesRegex(ValueError, "room for 1", subject.write_allowed_token_ids_to_buffer, 8, 1)
        subject.try_accept_new_bytes(b"yes!")
        self.assertRaisesRegex(ValueError, "has finished", subject.try_accept_new_token, 4)
        self.assertRaisesRegex(ValueError, "line 1", gradus.Engine, "start ::= (", words)
        self.assertRaisesRegex(TypeError, "must be bytes", gradus.Vocabulary, {0: "a"})
        self.assertRaisesRegex(ValueError, "-1 is not between", gradus.Vocabulary, {-1: b"a"})

    def test_other_starts_and_languages(self):
        words = gradus.Vocabulary(WORDS | {5: b"true"})
        for subject, allowed in [
            (gradus.Engine(ANSWER + "doubt ::= 'maybe';", words, gradus.EngineConfig("doubt")), [2]),
            (gradus.Engine(gradus.Grammar.gbnf('root ::= "no" | "!"'), words), [1, 4]),
            (gradus.Engine(gradus.Grammar.regex(".*e.+"), words), [0, 1, 2, 4, 5]),
            (gradus.Engine(gradus.Grammar.json_schema({"type": "boolean"}), words), [5]),
        ]:
            subject.compute_allowed_token_ids()
            self.assertEqual(subject.get_allowed_token_ids_from_last_computation(), allowed)

    def test_vocabulary(self):
        words = engine().get_vocab()
        self.assertEqual((words.get_vocab_size(), words.get_token(4), words.get_token(3)), (5, b"!", None))
        self.assertEqual((words.get_token_id(b"no"), words.get_token_id(b"?")), (1, None))
        self.assertEqual(words.get_token_string(2), "maybe")
        self.assertEqual(gradus.Vocabulary(WORDS, {2: "2"}).get_token_string(2), "2")


class LogitsProcessor(unittest.TestCase):
    def setUp(self):
        words = gradus.Vocabulary(WORDS, end_tokens=[3])
        self.processor = gradus.LogitsProcessor(gradus.Grammar.regex("yes!|nomaybe"), words)

    def allowed(self, *rows):
        scores = numpy.zeros((len(rows), 6), numpy.float32)
        result = self.processor(numpy.array(rows), scores)
        self.assertFalse(scores.any())
        return finite(result)

    def test_follows_beams_that_swap_die_and_end(self):
        self.assertEqual(self.allowed([4], [4], [4]), [[0, 1]] * 3)
        self.assertEqual(self.allowed([4, 0], [4, 1], [4, 2]), [[4], [2], [3]])
        self.assertEqual(self.allowed([4, 1, 2], [4, 0, 4], [4, 2, 3]), [[3]] * 3)
        self.assertEqual(self.allowed([4, 1, 2, 3], [4, 1, 2, 3], [4, 0, 4, 3]), [[3]] * 3)

    def test_follows_a_draft_that_is_taken_back(self):
        for row, allowed in [([4], [0, 1]), ([4, 0], [4]), ([4, 0, 4], [3]), ([4, 1], [2])]:
            self.assertEqual(self.allowed(row), [allowed])

    def test_a_complete_text_ends_although_its_end_is_banned(self):
        for row in ([4], [4, 0]):
            self.allowed(row)
        banned = numpy.array([[0, 0, 0, -math.inf, 0, 0]], numpy.float32)
        self.assertEqual(finite(self.processor(numpy.array([[4, 0, 4]]), banned)), [[3]])

    def test_a_strict_schema_fixes_the_first_key(self):
        words = gradus.Vocabulary({0: b'{"a"', 1: b'{"b"', 2: b'{"c"', 3: b""}, end_tokens=[3])
        schema = {"type": "object", "properties": {"b": {}, "a": {}}, "required": ["a", "b"]}
        for strict, allowed in ((False, [0, 1, 2]), (True, [1])):
            self.processor = gradus.LogitsProcessor(gradus.Grammar.json_schema(schema, strict=strict), words)
            self.assertEqual(self.allowed([0]), [allowed])
        with self.assertWarnsRegex(UserWarning, "keyword"):
            gradus.Grammar.json_schema({"age": "integer"})

    def test_starts_afresh_for_each_prompt(self):
        for prompt in ([4], [4], [2, 2], [2, 2, 4], [1], [1, 0, 4, 3, 2]):
            self.assertEqual(self.allowed(prompt), [[0, 1]])
            self.assertEqual(self.allowed([*prompt, 0]), [[4]])
        self.processor.reset()
        self.assertEqual(self.allowed([1, 0, 4, 3, 2, 0]), [[0, 1]])


if __name__ == "__main__":
    unittest.main()
