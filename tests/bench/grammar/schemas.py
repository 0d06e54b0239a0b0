"""Times JSON Schema masks beside llguidance and XGrammar: the same schemas, instances and tokens, on one thread.

Each schema is compiled afresh and its valid instances are fed twice, by one engine after the other. The first pass is
cold and the second warm.
"""

import argparse
import importlib
import json
import multiprocessing
import time
from typing import Any

import numpy as np
import vocabularies
from timing import Gradus, Texts, Times, instance_text, load_schemas, passes, python_overhead, report, timed_steps

llguidance = importlib.import_module("llguidance")  # By name, so that checking types needs no peer installed.


class Llguidance:
    def __init__(self, vocabulary: vocabularies.Vocabulary) -> None:
        self.tokenizer = llguidance.LLTokenizer(vocabulary.json, eos_token=len(vocabulary.tokens) - 1)
        self.bits = np.zeros((self.tokenizer.vocab_size + 31) // 32, np.int32)
        idle = llguidance.LLMatcher(self.tokenizer, llguidance.LLMatcher.grammar_from_regex("a"))
        self.overhead = python_overhead(idle.is_error)

    def run(self, schema: str, texts: Texts) -> Times | None:
        address, size = self.bits.ctypes.data, self.bits.nbytes
        grammar = json.dumps({"grammars": [{"json_schema": json.loads(schema)}]})
        start = time.perf_counter()
        matcher = llguidance.LLMatcher(self.tokenizer, grammar, log_level=0)
        matcher.unsafe_compute_mask_ptr(address, size)
        first = (time.perf_counter() - start) * 1e6
        if matcher.is_error():
            return None
        runs = []
        for text in texts * 2:
            runs.append(
                timed_steps(lambda: matcher.unsafe_compute_mask_ptr(address, size), matcher.consume_token, text)
            )
            matcher.reset()  # It keeps the automaton that it has built.
        return passes(first, runs, self.overhead)


class Xgrammar:
    def __init__(self, vocabulary: vocabularies.Vocabulary) -> None:
        xgrammar = self.library = importlib.import_module("xgrammar")
        self.tokens = xgrammar.TokenizerInfo(vocabulary.tokens, stop_token_ids=[len(vocabulary.tokens) - 1])
        self.bits = xgrammar.allocate_token_bitmask(1, len(vocabulary.tokens))

    def run(self, schema: str, texts: Texts) -> Times | None:
        compiler = self.library.GrammarCompiler(self.tokens, max_threads=1)
        start = time.perf_counter()
        try:
            matcher = self.library.GrammarMatcher(compiler.compile_json_schema(schema, strict_mode=False))
        except RuntimeError:
            return None
        matcher.fill_next_token_bitmask(self.bits)
        first = (time.perf_counter() - start) * 1e6
        runs = []
        for text in texts * 2:
            runs.append(timed_steps(lambda: matcher.fill_next_token_bitmask(self.bits), matcher.accept_token, text))
            matcher.reset()
        return passes(first, runs, python_overhead(matcher.is_terminated))


worker_engine: Xgrammar


def start_worker(vocabulary: vocabularies.Vocabulary) -> None:
    global worker_engine
    worker_engine = Xgrammar(vocabulary)


def run_in_worker(schema: str, texts: Texts) -> Times | None:
    return worker_engine.run(schema, texts)


class CappedXgrammar:
    """Gives up on a schema that takes too long. That leaves XGrammar's slowest out of the figures."""

    def __init__(self, vocabulary: vocabularies.Vocabulary, seconds: float) -> None:
        importlib.import_module("xgrammar")  # Once, before any fork.
        self.vocabulary, self.seconds, self.given_up = vocabulary, seconds, 0
        self.start()

    def start(self) -> None:
        self.pool = multiprocessing.get_context("fork").Pool(1, start_worker, [self.vocabulary])
        self.pool.apply(run_in_worker, ["{}", []])

    def run(self, schema: str, texts: Texts) -> Times | None:
        try:
            return self.pool.apply_async(run_in_worker, [schema, texts]).get(self.seconds)
        except multiprocessing.TimeoutError:
            self.given_up += 1
            self.pool.terminate()
            self.start()
            return None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("driver", help="the program grammar_driver")
    parser.add_argument("--tokenizer", default="FacebookAI/xlm-roberta-base")
    parser.add_argument("--every", type=int, default=1, help="take every n-th schema")
    parser.add_argument("--xgrammar", type=float, metavar="SECONDS", help="time XGrammar too, for so long a schema")
    arguments = parser.parse_args()

    vocabulary = vocabularies.load(arguments.tokenizer)
    engines: dict[str, Any] = {"gradus": Gradus(arguments.driver, vocabulary), "llguidance": Llguidance(vocabulary)}
    if arguments.xgrammar:
        engines["xgrammar"] = CappedXgrammar(vocabulary, arguments.xgrammar)
    print(f"{len(vocabulary.tokens)} tokens, indexed in {engines['gradus'].driver.index_us / 1000:.0f} ms")

    results = []
    for row in load_schemas()[:: arguments.every]:
        texts = [vocabulary.encode(instance_text(test["data"])) for test in row["tests"] if test["valid"]]
        times = {name: engine.run(json.dumps(row["schema"]), texts) for name, engine in engines.items()}
        if all(times.values()):  # A schema counts only if every engine takes it and all its valid instances.
            results.append(times)
    report(results)
    if arguments.xgrammar:
        print(f"XGrammar ran out of time on {engines['xgrammar'].given_up} schemas")


if __name__ == "__main__":
    main()
