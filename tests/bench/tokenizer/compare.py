"""Times gradus against the `tokenizers` library on one thread, and fails if a target is missed."""

import argparse
import inspect
import os
import statistics
import subprocess
import sys
import timeit
from collections.abc import Sequence
from pathlib import Path
from pydoc_data.topics import topics
from typing import NamedTuple

from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

MODELS = ["openai-community/gpt2", "HuggingFaceTB/SmolLM2-135M-Instruct", "google-t5/t5-small"]
ROUNDS = 5
LEAST_SPEEDUP = 2
MOST_GROWTH = 13  # For ten times the input.


class Timing(NamedTuple):
    load: float
    encode: float
    tokens: int


def time_gradus(program: Path, path: str, texts: Sequence[str]) -> Timing:
    """In a new process, so that short and long inputs alike start with cold caches and no memory."""
    joined = "".join(text + "\0" for text in texts).encode()
    load, encode, tokens = subprocess.check_output([program, path], input=joined).split()
    return Timing(float(load), float(encode), int(tokens))


def growth(program: Path, path: str, character: str) -> float:
    """One run of 10 MB amid ten of 1 MB: both sides take equally long, so a busy machine slows them alike."""
    sizes = [10**6] * 5 + [10**7] + [10**6] * 5
    times = [time_gradus(program, path, [character * size]).encode for size in sizes]
    return times.pop(5) / statistics.mean(times)


def time_tokenizers(path: str, texts: list[str]) -> Timing:
    """Its fastest way: one call for all texts, without offsets, with a warm cache."""
    load = min(timeit.repeat(lambda: Tokenizer.from_file(path), number=1, repeat=ROUNDS))
    tokenizer = Tokenizer.from_file(path)
    tokens = sum(len(encoding) for encoding in tokenizer.encode_batch_fast(texts))
    return Timing(load, min(timeit.repeat(lambda: tokenizer.encode_batch_fast(texts), number=1, repeat=ROUNDS)), tokens)


def corpus() -> list[str]:
    """English and code that every Python has, in texts of 2,000 characters."""
    whole = "".join([*topics.values(), *map(inspect.getsource, [argparse, inspect, subprocess, os])])
    return [whole[at : at + 2000] for at in range(0, len(whole), 2000)]


def meets_targets(program: Path, model: str, texts: list[str]) -> bool:
    path = model if Path(model).is_file() else hf_hub_download(model, "tokenizer.json")
    runs = [time_gradus(program, path, texts) for _ in range(ROUNDS)]
    load, encode, tokens = min(run.load for run in runs), min(run.encode for run in runs), runs[0].tokens
    peer = time_tokenizers(path, texts)
    megabytes = sum(len(text.encode()) for text in texts) / 1e6
    print(model)
    print(f"  load    {load * 1e3:.0f} ms, tokenizers {peer.load * 1e3:.0f} ms")
    print(f"  encode  {megabytes / encode:.1f} MB/s, tokenizers {megabytes / peer.encode:.1f} MB/s", end="")
    print(f": {peer.encode / encode:.1f} times as fast, on {megabytes:.2f} MB ({tokens}, {peer.tokens} tokens)")

    growths = {c: statistics.median(growth(program, path, c) for _ in range(3)) for c in "a =\n"}
    print("  10 MB against 1 MB of", ", ".join(f"{c!r}: {times:.1f}" for c, times in growths.items()))
    return tokens == peer.tokens and peer.encode / encode >= LEAST_SPEEDUP and max(growths.values()) <= MOST_GROWTH


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="the built bench_tokenizer")
    parser.add_argument("models", nargs="*", default=MODELS, help="hub names or tokenizer.json files")
    arguments = parser.parse_args()
    os.environ["TOKENIZERS_PARALLELISM"] = "false"
    texts = corpus()
    results = [meets_targets(arguments.program, model, texts) for model in arguments.models]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
