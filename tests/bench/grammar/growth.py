"""Shows that ten times the text takes at most 15 times as long, where a grammar has to count or remember it."""

import argparse
import json
import random
import sys
from collections.abc import Callable

import vocabularies
from timing import Gradus

WORDS = ["north", "window", "seven", "carry", "quiet", "harbour", "and", "of"]
AMBIGUOUS = 'root ::= text\nword ::= [a-z]+\ntext ::= word | text " " text | text word'
MAX_RATIO = 15

Case = Callable[[int], tuple[str, str, str]]  # From a count of items to a language, a grammar and a text.


def numbers(count: int) -> list[int]:
    return random.Random(0).sample(range(10**6, 10**7), count)


def names(count: int) -> list[str]:
    return [f"{WORDS[number % 8]} {number}" for number in numbers(count)]


def records(count: int) -> list[object]:
    return [{"id": number, "name": WORDS[number % 8]} for number in numbers(count)]


def array(items: object, values: Callable[[int], object], **keywords: object) -> Case:
    return lambda count: ("json_schema", json.dumps({"items": items, **keywords}), json.dumps(values(count)))


def prose(rules: str) -> Case:
    return lambda count: ("gbnf", rules, " ".join(WORDS[number % 8] for number in numbers(count)))


RECORD = {"properties": {"id": {"type": "integer"}, "name": {"type": "string"}}, "required": ["id", "name"]}
CASES = {
    "integers, maxItems": array({"type": "integer"}, numbers, maxItems=10**6),
    "strings, maxItems": array({"type": "string"}, names, maxItems=10**6),
    "records, maxItems": array(RECORD, records, maxItems=10**6),
    "integers, uniqueItems": array({"type": "integer"}, numbers, uniqueItems=True),
    "strings, uniqueItems": array({"type": "string"}, names, uniqueItems=True),
    "strings, both": array({"type": "string"}, names, uniqueItems=True, maxItems=10**6),
    "ambiguous words": prose(AMBIGUOUS),
    "the same, with brackets": prose(AMBIGUOUS + ' | "(" text ")"'),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("driver", help="the program grammar_driver")
    parser.add_argument("--tokenizer", default="openai-community/gpt2")
    parser.add_argument("--items", type=int, nargs="+", default=[200, 2000, 20_000], help="each ten times the last")
    parser.add_argument("--only", default="", help="a part of the names of the cases to run")
    arguments = parser.parse_args()
    vocabulary = vocabularies.load(arguments.tokenizer)

    def milliseconds(language: str, grammar: str, text: str) -> float:
        # A process of its own, or only the short texts would find their memory already mapped.
        driver = Gradus(arguments.driver, vocabulary).driver
        reply = driver.ask(language=language, text=grammar, follow=[vocabulary.encode(text)])
        driver.process.communicate()
        assert "error" not in reply and reply["followed"][0]["accepted"], reply.get("error")
        return float(reply["followed"][0]["cpu_us"]) / 1000

    print(f"{'CPU milliseconds for items':28}" + "".join(f"{count:10}" for count in arguments.items) + "  worst ratio")
    worst = 0.0
    for name, case in CASES.items():
        if arguments.only not in name:
            continue
        times = [min(milliseconds(*case(count)) for _ in range(3)) for count in arguments.items]
        ratio = max(more / fewer for fewer, more in zip(times, times[1:], strict=False))
        print(f"{name:28}" + "".join(f"{time:10.1f}" for time in times) + f"{ratio:13.1f}", flush=True)
        worst = max(worst, ratio)
    sys.exit(worst > MAX_RATIO)


if __name__ == "__main__":
    main()
