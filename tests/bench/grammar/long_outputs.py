"""Shows the time per mask along outputs of 100 KB, a fifth at a time, on the first pass."""

import argparse
import json
import random

import numpy as np
import vocabularies
from timing import Gradus


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("driver", help="the program grammar_driver")
    parser.add_argument("--tokenizer", default="FacebookAI/xlm-roberta-base")
    arguments = parser.parse_args()
    vocabulary = vocabularies.load(arguments.tokenizer)
    gradus = Gradus(arguments.driver, vocabulary)

    rng = random.Random(0)
    words = ["north", "window", "seven", "carry", "quiet", "harbour", "and", "of"]
    record = {"properties": {"id": {"type": "integer"}, "name": {"type": "string"}}, "required": ["id", "name"]}
    records = [{"id": rng.randrange(10**6), "name": " ".join(rng.choices(words, k=4))} for _ in range(2100)]
    names = [f"{rng.choice(words)} {number}" for number in rng.sample(range(10**6), 6400)]
    prose = " ".join(rng.choices(words, k=30_000))[:100_000]
    print(f"{'mean microseconds':32}{'bytes':>8}   by fifths of the output")
    for name, schema, value in [
        ("array of records", {"items": record}, records),
        ("the same, maxItems 100,000", {"items": record, "maxItems": 100_000}, records),
        ("strings, uniqueItems", {"items": {"type": "string"}, "uniqueItems": True}, names),
        ("string, maxLength 100,000", {"maxLength": 100_000}, prose),
        ("the same, with a pattern", {"maxLength": 100_000, "pattern": "^[a-z ]+$"}, prose),
    ]:
        text = json.dumps(value)
        times = gradus.run(json.dumps(schema), [vocabulary.encode(text)])
        assert times, name
        print(f"{name:32}{len(text):8}" + "".join(f"{part.mean():8.1f}" for part in np.array_split(times.cold, 5)))


if __name__ == "__main__":
    main()
