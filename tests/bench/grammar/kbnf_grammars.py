"""Times KBNF grammars beside the kbnf package. Only gradus is made to write out a bitmask at each step."""

import argparse
import importlib
import json
import random
import time
from typing import Any

import vocabularies
from timing import Gradus, Texts, Times, passes, python_overhead, timed_steps

kbnf = importlib.import_module("kbnf")  # By name, so that checking types needs no peer installed.

WORDS = "the river ran past a small town where people kept bees and sold honey to travellers every summer".split()  # noqa: SIM905


def cases(rng: random.Random) -> dict[str, tuple[str, list[str]]]:
    def phrase(size: int) -> str:
        return " ".join(rng.choices(WORDS, k=size))

    def value(depth: int) -> Any:
        if depth == 0:
            return rng.choice([phrase(4), rng.randrange(9999), True, None])
        return {word: [value(depth - 1)] if rng.random() < 0.3 else value(depth - 1) for word in rng.sample(WORDS, 3)}

    def formula(depth: int) -> str:
        if depth == 0:
            return rng.choice([rng.choice(WORDS), str(rng.randrange(999))])
        return f"({formula(depth - 1)} {rng.choice('+-*/')} {formula(rng.randrange(depth))})"

    source = phrase(300)
    return {
        "JSON": (
            r"""start ::= value '\n';
                value ::= object | array | string | #'-?(0|[1-9][0-9]*)(\\.[0-9]+)?' | 'true' | 'false' | 'null';
                object ::= '{' [member {', ' member}] '}'; member ::= string ': ' value;
                array ::= '[' [value {', ' value}] ']'; string ::= #'"([^"\\\\\\x00-\\x1f]|\\\\["\\\\nrt])*"';""",
            [json.dumps(value(2)) + "\n" for _ in range(4)],
        ),
        "arithmetic": (
            """start ::= sum ';'; sum ::= sum (' + ' | ' - ') product | product;
               product ::= product (' * ' | ' / ') atom | atom; atom ::= #'[a-z]+' | #'[0-9]+' | '(' sum ')';""",
            [formula(4) + ";" for _ in range(4)],
        ),
        "form": (
            r"""start ::= 'Title: ' #'.+' '\nMood: ' ('calm' | 'tense' | 'glad') '\nYear: ' #'[0-9]{4}' '\n';""",
            [f"Title: {phrase(12)}\nMood: calm\nYear: {rng.randrange(1900, 2000)}\n" for _ in range(4)],
        ),
        "free text": (
            "start ::= '<think>' #ex'</think>' '</think>';",
            [f"<think>{phrase(40)}</think>" for _ in range(4)],
        ),
        "quotation": (
            f"start ::= '«' #substrs'{source}' '»';",
            [f"«{source[at : at + 150]}»" for at in range(0, 1200, 300)],
        ),
    }


def run_kbnf(vocabulary: Any, grammar: str, texts: Texts) -> Times | None:
    start = time.perf_counter()
    engine = kbnf.Engine(grammar, vocabulary)
    engine.compute_allowed_token_ids()
    first = (time.perf_counter() - start) * 1e6
    runs = []
    for text in texts * 2:
        runs.append(
            timed_steps(
                engine.compute_allowed_token_ids, lambda token: engine.try_accept_new_token(token) is not None, text
            )
        )
        engine.reset()  # It keeps its masks.
    return passes(first, runs, python_overhead(engine.is_finished))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("driver", help="the program grammar_driver")
    parser.add_argument("--tokenizer", default="FacebookAI/xlm-roberta-base")
    arguments = parser.parse_args()

    vocabulary = vocabularies.load(arguments.tokenizer)
    gradus = Gradus(arguments.driver, vocabulary)
    tokens = {i: token for i, token in enumerate(vocabulary.tokens) if token}
    theirs = kbnf.Vocabulary({i: kbnf.Token(token) for i, token in tokens.items()}, {i: str(i) for i in tokens})
    print(f"{'microseconds':24}{'first mask':>12}{'cold mean':>12}{'warm mean':>12}")
    for name, (grammar, samples) in cases(random.Random(0)).items():
        texts = [vocabulary.encode(sample) for sample in samples]
        for engine, times in [
            ("gradus", gradus.run(grammar, texts, "kbnf")),
            ("kbnf", run_kbnf(theirs, grammar, texts)),
        ]:
            assert times, f"{engine} rejects a text of {name}"
            figures = (times.first[0], sum(times.cold) / len(times.cold), sum(times.warm) / len(times.warm))
            print(f"{name:14}{engine:10}" + "".join(f"{figure:12.1f}" for figure in figures))


if __name__ == "__main__":
    main()
