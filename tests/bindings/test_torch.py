"""torch tensors, and transformers' own generate. It needs the packages of tests/parity/requirements.txt."""

import json
import math
import runpy
import unittest

import jsonschema
import torch
import transformers
from fixtures import ROOT

import gradus

SCHEMA = {
    "type": "object",
    "properties": {
        "name": {"type": "string", "maxLength": 12},
        "age": {"type": "integer", "minimum": 0, "maximum": 130},
        "alive": {"type": "boolean"},
    },
    "required": ["name", "age", "alive"],
    "additionalProperties": False,
}


def engine():
    result = gradus.Engine("start ::= 'a' 'b';", gradus.Vocabulary({0: b"a", 1: b"b", 2: b"c"}))
    result.compute_allowed_token_ids()
    return result


class Tensors(unittest.TestCase):
    def test_in_place(self):
        dtypes = (torch.float32, torch.float64, torch.float16, torch.bfloat16)
        for logits in [torch.ones(8)[::2], *(torch.ones(size, dtype=each) for each in dtypes for size in (4, (1, 4)))]:
            self.assertIs(engine().mask_logits(logits), logits)
            self.assertEqual(logits.flatten().tolist(), [1, -math.inf, -math.inf, -math.inf])

    def test_copies_what_may_not_be_written(self):
        with torch.inference_mode():
            frozen = torch.ones(3)
        for logits in (frozen, torch.ones(1).expand(3), torch.ones(3, requires_grad=True)):
            masked, _ = engine().update_logits(0, logits)
            self.assertEqual((masked.tolist(), logits.tolist()), ([-math.inf, 1, -math.inf], [1, 1, 1]))
            self.assertEqual(masked.requires_grad, logits.requires_grad)

    def test_a_tensor_stays_on_its_device(self):
        self.assertTrue(engine().mask_logits(torch.ones(3, device="meta")).is_meta)

    def test_exceptions(self):
        for kind, logits in [
            (TypeError, torch.ones(3, dtype=torch.int64)),
            (AssertionError, torch.ones(2, 3)),
            (ValueError, torch.ones(2)),
            (RuntimeError, torch.ones(2)),
        ]:
            self.assertRaises(kind, engine().mask_logits, logits)
            self.assertRaises(kind, engine().update_logits, 0, logits)


class Transformers(unittest.TestCase):
    def check(self, name, loader, schema, calls):
        tokenizer = transformers.AutoTokenizer.from_pretrained(name, padding_side="left")
        tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
        model = loader.from_pretrained(name)
        processor = gradus.LogitsProcessor(gradus.Grammar.json_schema(schema, max_whitespace=1), tokenizer)
        torch.manual_seed(0)
        for prompts, options in calls:
            inputs = tokenizer(prompts, return_tensors="pt", padding=True)
            ids = model.generate(**inputs, logits_processor=[processor], max_new_tokens=70, **options)
            start = 0 if model.config.is_encoder_decoder else inputs["input_ids"].shape[1]
            for text in tokenizer.batch_decode(ids[:, start:], skip_special_tokens=True):
                print(name, sorted(options), repr(text))
                jsonschema.validate(json.loads(text), schema)

    def test_every_strategy_gives_valid_json(self):
        one, two = ["Ada Lovelace, as JSON:"], ["Ada Lovelace, as JSON:", "A pirate:"]
        draft = transformers.AutoModelForCausalLM.from_pretrained("distilbert/distilgpt2")
        calls = [
            (two, {}),
            (two, {"do_sample": True, "temperature": 1.5}),
            (one, {"num_beams": 3, "num_return_sequences": 3}),
            (one, {"assistant_model": draft}),
            (['{"name": "Ada", "age": "old"} Again:'], {"prompt_lookup_num_tokens": 4}),
        ]
        self.check("openai-community/gpt2", transformers.AutoModelForCausalLM, SCHEMA, calls)

    def test_a_model_with_an_encoder(self):
        calls = [(["How many legs has a spider?"], {}), (["One", "Two and two"], {"num_beams": 2})]
        schema = {"type": "integer", "minimum": 1, "maximum": 99}
        self.check("google-t5/t5-small", transformers.AutoModelForSeq2SeqLM, schema, calls)

    def test_the_example(self):
        example = runpy.run_path(str(ROOT / "examples" / "python" / "in_transformers.py"))
        jsonschema.validate(json.loads(example["text"]), example["schema"])


if __name__ == "__main__":
    unittest.main()
