"""Times what Python adds to generation, on SmolLM2-135M.

Usage: PYTHONPATH=BUILD_FOLDER/python overheads.py BUILD_FOLDER [ROUNDS]

In each round the sides take turns, each with a pipeline that has seen none of the prompts, and must give the same
tokens. A time includes reading the prompts, but not loading.
"""

import asyncio
import json
import random
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import gradus

NAME = "HuggingFaceTB/SmolLM2-135M-Instruct"
Rows = list[list[int]]
Side = Callable[[Rows, int], tuple[float, Rows]]


def batch(pipeline: gradus.Pipeline, prompts: Rows, count: int) -> Rows:
    return [each.ids for (each,) in pipeline.generate_batch(prompts, max_new_tokens=count, ignore_eos_token=True)]


def threads(pipeline: gradus.Pipeline, prompts: Rows, count: int) -> Rows:
    with ThreadPoolExecutor(len(prompts)) as pool:
        return list(
            pool.map(lambda ids: pipeline.generate(ids, max_new_tokens=count, ignore_eos_token=True).ids, prompts)
        )


def tasks(pipeline: gradus.Pipeline, prompts: Rows, count: int) -> Rows:
    async def gather() -> Rows:
        calls = (pipeline.agenerate(ids, max_new_tokens=count, ignore_eos_token=True) for ids in prompts)
        return [each.ids for each in await asyncio.gather(*calls)]

    return asyncio.run(gather())


def generate(pipeline: gradus.Pipeline, prompts: Rows, count: int) -> Rows:
    return [pipeline.generate(prompts[0], max_new_tokens=count, ignore_eos_token=True).ids]


def loop(pipeline: gradus.Pipeline, prompts: Rows, count: int) -> Rows:
    state = pipeline.start(prompts[0])
    for _ in range(count):
        state.append(state.logits().argmax())
    return [state.ids[-count:]]


def in_python(work: Callable[[gradus.Pipeline, Rows, int], Rows], prompts: Rows, count: int) -> tuple[float, Rows]:
    pipeline = gradus.Pipeline(NAME)
    work(pipeline, [[1]], 2)
    begun = time.perf_counter()
    rows = work(pipeline, prompts, count)
    return time.perf_counter() - begun, rows


def command_line(program: Path, prompts: Rows, count: int) -> tuple[float, Rows]:
    command = [str(program), "generate", "--model", NAME, "--input", "-", "--json", "--stats"]
    command += ["--options", f"ignore_eos_token,max_new_tokens={count}"]
    lines = "".join(json.dumps({"ids": ids}) + "\n" for ids in prompts)
    done = subprocess.run(command, input=lines, capture_output=True, text=True, check=True)
    rows = [json.loads(line)["sequences"][0]["ids"] for line in done.stdout.splitlines()]
    return float(re.findall(r"duration ([\d.]+) s", done.stderr)[0]), rows


def compare(title: str, side: Side, base: Side, prompts: Rows, count: int, rounds: int) -> None:
    pairs = []
    for number in range(rounds):
        order = -1 if number % 2 else 1
        (ours, our_rows), (theirs, their_rows) = [each(prompts, count) for each in (side, base)[::order]][::order]
        if our_rows != their_rows:
            sys.exit(f"{title}: the tokens differ")
        pairs.append((ours, theirs))
    ratios = sorted(ours / theirs for ours, theirs in pairs)
    times = " and ".join(f"{statistics.median(each):.2f}" for each in zip(*pairs, strict=True))
    print(f"| {title} | {times} | {statistics.median(ratios):.2f} ({ratios[0]:.2f} to {ratios[-1]:.2f}) |", flush=True)


def main(build: Path, rounds: int) -> None:
    draw = random.Random(0)
    common, *short = [[draw.randrange(100, 40000) for _ in range(length)] for length in [521] + [16] * 8]
    alike = [common + ids for ids in short]
    command = partial(command_line, build / "bin" / "gradus")
    in_threads, in_batch = partial(in_python, threads), partial(in_python, batch)

    print("| Task | Seconds | Median ratio (range) |\n|---|---|---|")
    compare("8 threads over one `generate_batch`", in_threads, in_batch, short, 64, rounds)
    compare("8 tasks of asyncio over the same", partial(in_python, tasks), in_batch, short, 64, rounds)
    compare("8 threads over the command line's batch", in_threads, command, short, 64, rounds)
    compare("The same, with 521 tokens in common", in_threads, command, alike, 16, rounds)
    title = "A loop over `logits()` over `generate`"
    compare(title, partial(in_python, loop), partial(in_python, generate), short[:1], 128, rounds)


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) > 2 else 5)
