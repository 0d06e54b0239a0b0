"""Times GPT-2's float32 decoding at batch 1, in turn with transformers and with a plain read of memory.

Usage: decode.py BUILD_FOLDER [THREADS]. Needs the targets gradus_cli and bench_bandwidth, torch and transformers.
"""

import json
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
import transformers

NAME = "openai-community/gpt2"
PROMPT = list(range(1000, 1016))
STEPS = 64


def tokens_per_second(generate: Callable[[int], list[int]]) -> tuple[float, list[int]]:
    """Of the steps after the first, so that reading the prompt does not count."""
    begun = time.perf_counter()
    generate(1)
    middle = time.perf_counter()
    ids = generate(1 + STEPS)
    return STEPS / (time.perf_counter() - middle - (middle - begun)), ids


def main(programs: Path, threads: str) -> None:
    torch.set_num_threads(int(threads))
    model: Any = transformers.AutoModelForCausalLM.from_pretrained(NAME, dtype=torch.float32)
    read_for_each_token = 4 * (model.num_parameters() - model.transformer.wpe.weight.numel())
    command = [str(programs / "gradus"), "generate", "--model", NAME, "--threads", threads, "--input", "-", "--json"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as gradus:

        def ours(count: int) -> list[int]:
            assert gradus.stdin and gradus.stdout
            request = {"ids": PROMPT, "options": f"max_new_tokens={count},min_new_tokens={count}"}
            print(json.dumps(request), file=gradus.stdin, flush=True)
            return list(json.loads(gradus.stdout.readline())["sequences"][0]["ids"])

        def theirs(count: int) -> list[int]:
            output = model.generate(torch.tensor([PROMPT]), max_new_tokens=count, min_new_tokens=count)
            return list(output[0, len(PROMPT) :].tolist())

        ours(8), theirs(8)
        rounds = []
        for _ in range(7):
            (their_speed, their_ids), (our_speed, our_ids) = tokens_per_second(theirs), tokens_per_second(ours)
            assert our_ids == their_ids
            bandwidth = float(subprocess.check_output([programs / "bench_bandwidth", threads]))
            share = our_speed * read_for_each_token / 1e9 / bandwidth
            rounds.append((our_speed, their_speed, our_speed / their_speed, bandwidth, share))
    medians = [statistics.median(column) for column in zip(*rounds, strict=True)]
    print(
        "gradus {:.1f} tokens/s, transformers {:.1f}, ratio {:.2f}; memory {:.1f} GB/s, share {:.0%}".format(*medians)
    )


if __name__ == "__main__":
    transformers.logging.set_verbosity_error()
    main(Path(sys.argv[1]) / "bin", sys.argv[2] if len(sys.argv) > 2 else "2")
