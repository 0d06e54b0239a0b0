"""Times float32 tensor operations on one thread, beside the faster of NumPy and torch, and fails if one takes more than
1.3 times as long. The three take turns, and each figure is the least time of one call, with its allocation.

Usage: compare.py build/bin/bench_tensor [--only NAME]... [--shape NAME]...
"""

import argparse
import math
import os
import subprocess
import sys
import time
from collections.abc import Callable
from typing import Any

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")

import numpy as np
import torch

TARGET = 1.3
# Rows, columns, and the depth of the products.
SHAPES = {"8x49152": (8, 49152, 512), "512": (512, 512, 512), "2048": (2048, 2048, 2048)}
Operation = Callable[[], Any]


def values(rows: int, columns: int, salt: int) -> Any:
    odd = np.uint64(0x9E3779B97F4A7C15)
    bits = (np.arange(rows * columns, dtype=np.uint64) + np.uint64(salt)) * odd
    bits = (bits ^ bits >> np.uint64(32)) * odd
    return ((bits >> np.uint64(40)).astype(np.float32) * np.float32(2**-21) - 4).reshape(rows, columns)


def operands(rows: int, columns: int, depth: int) -> list[Any]:
    x, y, w = values(rows, columns, 1), values(rows, columns, 1_000_000_007), values(depth, columns, 4)
    places = ((y + 4) * ((columns - 1) / 8)).astype(np.int64)
    some_rows = ((y[:, 0] + 4) * ((rows - 1) / 8)).astype(np.int64)
    return [x, y, abs(x) + 0.5, y > 0, places, some_rows, values(rows, depth, 3), w, np.ascontiguousarray(w.T)]


def spelled_alike(library: Any, given: list[Any]) -> dict[str, Operation]:
    x, y, positive, mask, _, _, a, w, turned = given
    return {
        "add": lambda: x + y,
        "multiply by a scalar": lambda: x * 3,
        "subtract a column": lambda: x - y[:, :1],
        "divide": lambda: x / positive,
        "maximum": lambda: library.maximum(x, y),
        "clamp": lambda: library.clip(x, -1, 1),
        "compare": lambda: x < y,
        "where": lambda: library.where(mask, x, y),
        "masked_fill": lambda: library.where(mask, 0, x),
        "isnan": lambda: library.isnan(x),
        "abs": lambda: abs(x),
        "floor": lambda: library.floor(x),
        "sqrt": lambda: library.sqrt(positive),
        "exp": lambda: library.exp(x),
        "log": lambda: library.log(positive),
        "log1p": lambda: library.log1p(positive),
        "tanh": lambda: library.tanh(x),
        "sin": lambda: library.sin(x),
        "cos": lambda: library.cos(x),
        "pow": lambda: positive**1.7,
        "square": lambda: x**2,
        "sum": lambda: x.sum(1),
        "sum of all": positive.sum,
        "sum of columns": lambda: x.sum(0),
        "mean": lambda: x.mean(1),
        "max": lambda: library.amax(x, 1),
        "max of columns": lambda: library.amax(x, 0),
        "min": lambda: library.amin(x, 1),
        "argmax": lambda: x.argmax(1),
        "argmin": lambda: x.argmin(1),
        "any": lambda: mask.any(1),
        "var": lambda: library.var(x, 1, correction=1),
        "allclose": lambda: library.allclose(x, x),
        "cumsum": lambda: positive.cumsum(1),
        "layer norm by hand": lambda: layer_norm(x, y[0]),
        "sort": lambda: library.argsort(x, stable=True),
        "tril": lambda: library.tril(x),
        "ones_like": lambda: library.ones_like(x),
        "cat": lambda: library.concatenate([x, y, x], 1),
        "stack": lambda: library.stack([x, y]),
        "matrix x matrix": lambda: a @ w,
        "matrix x transposed": lambda: a @ turned.T,
        "vector x matrix": lambda: a[0] @ w,
        "vector x transposed": lambda: a[0] @ turned.T,
    }


def layer_norm(x: Any, gain: Any) -> Any:
    centred = x - x.mean(1)[:, None]
    return centred * ((centred * centred).mean(1)[:, None] + 1e-5) ** -0.5 * gain + gain


def in_numpy(given: list[Any]) -> dict[str, Operation]:
    x, _, positive, _, places, some_rows, *_ = given
    generator = np.random.default_rng(1)

    def topk() -> Any:
        best = np.take_along_axis(x, np.argpartition(x, -50)[:, -50:], 1)
        return np.take_along_axis(best, np.argsort(-best), 1)

    return spelled_alike(np, given) | {
        "relu": lambda: np.maximum(x, 0),
        "rsqrt": lambda: 1 / np.sqrt(positive),
        "sigmoid": lambda: 1 / (1 + np.exp(-x)),
        "cast to int32": lambda: x.astype(np.int32),
        "cast to f16": lambda: x.astype(np.float16),
        "topk": topk,
        "gather": lambda: np.take_along_axis(x, places, 1),
        "index_select": lambda: x.take(some_rows, 0),
        "pad": lambda: np.pad(x, ((0, 0), (1, 1))),
        "copy transposed": lambda: np.ascontiguousarray(x.T),
        "random_uniform": lambda: generator.random(x.shape, np.float32),
        "random_normal": lambda: generator.standard_normal(x.shape, np.float32),
    }


def in_torch(arrays: list[Any]) -> dict[str, Operation]:
    given = [torch.from_numpy(array).clone() for array in arrays]
    x, y, positive, _, places, some_rows, *_ = given
    functional = torch.nn.functional
    return spelled_alike(torch, given) | {
        "relu": x.relu,
        "rsqrt": positive.rsqrt,
        "sigmoid": x.sigmoid,
        "softplus": lambda: functional.softplus(x),
        "erf": x.erf,
        "cast to int32": x.int,
        "cast to bf16": x.bfloat16,
        "cast to f16": x.half,
        "logsumexp": lambda: x.logsumexp(1),
        "softmax": lambda: x.softmax(1),
        "log_softmax": lambda: x.log_softmax(1),
        "topk": lambda: x.topk(50).values,
        "gather": lambda: x.gather(1, places),
        "scatter": lambda: x.scatter(1, places, 1),
        "scatter_add": lambda: x.scatter_add(1, places, y),
        "index_select": lambda: x.index_select(0, some_rows),
        "one_hot": lambda: functional.one_hot(places[:, 0], x.shape[1]),
        "pad": lambda: functional.pad(x, (1, 1)),
        "copy transposed": lambda: x.T.contiguous(),
        "random_uniform": lambda: torch.rand(x.shape),
        "random_normal": lambda: torch.randn(x.shape),
    }


def least_seconds(operation: Operation) -> float:
    end = time.perf_counter() + 0.02
    times: list[float] = []
    while len(times) < 2 or time.perf_counter() < end:
        start = time.perf_counter()
        operation()
        times.append(time.perf_counter() - start)
    return min(times)


def measure(command: list[str], peers: dict[str, Operation], rounds: int) -> tuple[dict[str, float], float]:
    """Each side's time, and our checksum. We get a new process, whose pool holds no blocks of other operations."""
    least = dict.fromkeys(["gradus", "NumPy", "torch"], math.inf)
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as ours:
        assert ours.stdin and ours.stdout
        for _ in range(rounds):
            print(file=ours.stdin, flush=True)
            seconds, checksum = map(float, ours.stdout.readline().split())
            least["gradus"] = min(least["gradus"], seconds)
            for peer, operation in peers.items():
                least[peer] = min(least[peer], least_seconds(operation))
    return least, checksum


def compare(program: str, shape: str, only: list[str], rounds: int) -> int:
    given = operands(*SHAPES[shape])
    libraries = {"NumPy": in_numpy(given), "torch": in_torch(given)}
    missed = 0
    for name in only or libraries["torch"]:
        peers = {peer: operations[name] for peer, operations in libraries.items() if name in operations}
        least, checksum = measure([program, *map(str, SHAPES[shape]), name], peers, rounds)
        expected = float(torch.as_tensor(peers["torch"]()).double().abs().sum())
        if not math.isclose(checksum, expected, rel_tol=1e-2 if name.startswith("random") else 1e-4):
            sys.exit(f"{name} on {shape}: the checksum is {checksum}, but torch's is {expected}")
        ratio = least["gradus"] / min(least[peer] for peer in peers)
        missed += ratio > TARGET
        figures = "  ".join(f"{side} {seconds * 1e6:9.1f} us" for side, seconds in least.items())
        print(f"{shape:8} {name:21} {figures}  {ratio:5.2f}{' MISSED' * (ratio > TARGET)}", flush=True)
    return missed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program")
    parser.add_argument("--only", action="append", default=[])
    parser.add_argument("--shape", action="append", choices=SHAPES)
    parser.add_argument("--rounds", type=int, default=3)
    given = parser.parse_args()
    torch.set_num_threads(1)
    missed = sum(compare(given.program, shape, given.only, given.rounds) for shape in given.shape or SHAPES)
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
