"""Grammars in Python, for its own models and for others. Once released, this file is never edited."""

import copy
import dataclasses
import math
import unittest
from typing import Literal

import numpy
from pipeline_case import PipelineCase

import gradus

VOCABULARY = gradus.Vocabulary({0: b"yes", 1: b"no", 2: b"!", 3: b"</s>"}, end_tokens=[3])


@dataclasses.dataclass
class Pair:
    """Left to itself, the model writes the key "a" first."""

    b: Literal["one"]
    a: Literal["two"]


def allowed(logits):
    return [token for token, logit in enumerate(logits) if logit > -math.inf]


class Grammars(PipelineCase):
    def test_each_kind_holds_the_text(self):
        for grammar in (
            gradus.Grammar.regex("12"),
            gradus.Grammar.json_schema({"const": 12}),
            gradus.Grammar.kbnf("top ::= '12';", start_symbol="top"),
            gradus.Grammar.gbnf('top ::= "12"', start_symbol="top"),
        ):
            self.assertEqual(self.pipeline.generate("a", grammar=grammar).parsed, 12)

    def test_eager(self):
        for eager, text in [(False, "6789"), (True, "6")]:
            self.assertEqual(
                self.pipeline.generate("5", grammar=gradus.Grammar.regex("[0-9]+", eager=eager)).text, text
            )

    def test_a_class_is_parsed_unless_it_is_cut_short(self):
        self.assertEqual(self.pipeline.generate("a", grammar=Pair).parsed, Pair("one", "two"))
        reply = self.pipeline.generate("a", grammar=Pair, max_new_tokens=2)
        self.assertFalse(reply.complete)
        self.assertRaises(ValueError, getattr, reply, "parsed")

    def test_strict(self):
        schema = {"properties": {"b": {"const": 1}, "a": {"const": 2}}, "required": ["a", "b"]}
        schema |= {"type": "object", "additionalProperties": False}
        for strict, keys in [(None, "ab"), (False, "ab"), (True, "ba")]:
            reply = self.pipeline.generate("a", grammar=gradus.Grammar.json_schema(schema, strict=strict))
            self.assertEqual("".join(reply.parsed), keys)

    def test_an_engine_masks_and_refuses(self):
        engine = gradus.Engine("start ::= ('yes' | 'no') '!';", VOCABULARY)
        engine.compute_allowed_token_ids()
        self.assertEqual(allowed(engine.mask_logits(numpy.zeros(4, numpy.float32))), [0, 1])
        self.assertEqual(list(engine.get_allowed_token_ids_from_last_computation()), [0, 1])
        self.assertEqual(list(engine.get_disallowed_token_ids_from_last_computation()), [2, 3])
        self.assertEqual([engine.check_if_token_is_allowed(token) for token in (1, 2)], [True, False])
        self.assertRaises(ValueError, engine.try_accept_new_token, 2)
        logits, result = engine.update_logits(1, numpy.zeros(4, numpy.float32))
        self.assertEqual((allowed(logits), result), ([2], gradus.AcceptTokenResult.Ongoing))
        self.assertEqual(
            (engine.get_number_of_allowed_token_ids(), engine.get_number_of_disallowed_token_ids()), (1, 3)
        )
        fork = copy.copy(engine)
        self.assertEqual(engine.try_accept_new_bytes(b"!"), gradus.AcceptTokenResult.Finished)
        self.assertEqual((engine.is_finished(), fork.is_finished()), (True, False))
        engine.reset()
        self.assertEqual(engine.try_accept_new_token(0), gradus.AcceptTokenResult.Ongoing)

    def test_a_logits_processor_follows_the_row(self):
        processor = gradus.LogitsProcessor(gradus.Grammar.regex("(yes|no)!"), VOCABULARY)

        def after(*row):
            return allowed(processor(numpy.array([row]), numpy.zeros((1, 4), numpy.float32))[0])

        self.assertEqual([after(3), after(3, 1), after(3, 1, 2)], [[0, 1], [2], [3]])
        processor.reset()
        self.assertEqual(after(3, 1), [0, 1])


if __name__ == "__main__":
    unittest.main()
