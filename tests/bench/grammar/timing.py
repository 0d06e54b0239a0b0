"""What the benchmarks share. A time per mask covers making the mask and taking the next token."""

import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import vocabularies

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "grammar"))
from driver import Driver, instance_text, load_schemas  # noqa: E402

__all__ = [
    "Gradus",
    "Texts",
    "Times",
    "instance_text",
    "load_schemas",
    "passes",
    "python_overhead",
    "report",
    "timed_steps",
]

Texts = list[list[int]]


@dataclass
class Times:
    first: list[float]
    cold: list[float]
    warm: list[float]


def timed_steps(fill: Callable[[], object], take: Callable[[int], bool], text: list[int]) -> list[float] | None:
    times = []
    for token in text:
        start = time.perf_counter()
        fill()
        is_taken = take(token)
        times.append((time.perf_counter() - start) * 1e6)
        if not is_taken:
            return None
    return times


def python_overhead(idle: Callable[[], bool]) -> float:
    """What Python adds to a step, measured on a call that does nothing. It is taken off a peer's times."""
    return float(np.median(timed_steps(lambda: idle(), lambda _: not idle(), [0] * 999) or []))


def passes(first: float, runs: list[list[float] | None], overhead: float = 0) -> Times | None:
    """The first half of the runs is the cold pass, and the second the warm one."""
    if None in runs:
        return None
    steps = [[max(step - overhead, 0) for step in run or []] for run in runs]
    return Times([first], sum(steps[: len(steps) // 2], []), sum(steps[len(steps) // 2 :], []))


class Gradus:
    def __init__(self, program: str, vocabulary: vocabularies.Vocabulary) -> None:
        self.driver = Driver(program, vocabulary.tokens)

    def run(self, text: str, texts: Texts, language: str = "json_schema") -> Times | None:
        reply = self.driver.ask(language=language, text=text, follow=texts * 2)
        if "error" in reply:
            return None
        return passes(
            reply["first_mask_us"], [run["mask_us"] if run["accepted"] else None for run in reply["followed"]]
        )


def report(results: list[dict[str, Times]]) -> None:
    print(f"{len(results)} grammars, {sum(len(each['gradus'].cold) for each in results)} masks a pass; microseconds")
    print(f"{'':20}{'mean':>12}{'p50':>12}{'p99':>12}")
    for part in ("cold", "warm", "first"):
        for name in results[0]:
            times = np.concatenate([getattr(each[name], part) for each in results])
            figures = (times.mean(), *np.percentile(times, [50, 99]))
            print(f"{part:8}{name:12}" + "".join(f"{figure:12.1f}" for figure in figures))
