"""The Python module, from one call to a decoding loop of your own."""

import json
import math

import numpy

import gradus

pipeline = gradus.Pipeline("HuggingFaceTB/SmolLM2-135M-Instruct")
print(pipeline.generate("The capital of France is", max_new_tokens=2).text)

chat = pipeline.chat()
for piece in chat.stream("What is the capital of France?", max_new_tokens=40):
    print(piece, end="", flush=True)
print()

schema = {
    "type": "object",
    "properties": {"city": {"type": "string", "maxLength": 40}},
    "required": ["city"],
    "additionalProperties": False,
}
reply = chat.say("Say that as JSON.", grammar=gradus.Grammar.json_schema(schema, strict=True))
print(sorted(json.loads(reply.text)))

(paris,) = pipeline.tokenizer.encode(" Paris")


def never_paris(ids: list[int], scores: "memoryview[float]") -> None:
    scores[paris] = -math.inf


print(pipeline.generate("The capital of France is", processor=never_paris, max_new_tokens=8).text)

vocabulary = gradus.Vocabulary({0: b"yes", 1: b"no", 2: b"maybe", 3: b"!"})
engine = gradus.Engine("start ::= ('yes' | 'no') '!';", vocabulary)
engine.compute_allowed_token_ids()
logits = engine.mask_logits(numpy.array([1, 2, 3, 4], numpy.float32))
logits, result = engine.update_logits(int(logits.argmax()), numpy.zeros(4, numpy.float32))
print(logits, result.name)
