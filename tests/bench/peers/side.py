"""What side.hpp is to the engines in C++, for those in Python."""

import sys
import time

import numpy as np
from numpy.typing import NDArray

Tokens = NDArray[np.int64]
Logits = NDArray[np.float32]


def prompts(rows: int, length: int) -> Tokens:
    return 1000 + np.arange(rows * length, dtype=np.int64).reshape(rows, length) * 37 % 20_000


def answer_lines(engine: object) -> None:
    """A method of the engine that returns a number has timed itself."""
    for line in sys.stdin:
        command, *words = line.split()
        begun, seconds = time.perf_counter(), None
        if command == "logits":
            getattr(engine, command)(np.array([words[1:]], np.int64)).tofile(words[0])
        elif command != "reserve" or hasattr(engine, command):
            seconds = getattr(engine, command)(*map(int, words))
        print(seconds or time.perf_counter() - begun, flush=True)
