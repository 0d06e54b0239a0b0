"""Times one kind of work on every engine, in turn."""

import statistics
import subprocess
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass

from costs import matrix_bytes
from sides import Engines, Side

Measure = Callable[[Side], float]


@dataclass
class Comparison:
    work: str
    model: str
    weights: str
    target: float
    rates: dict[str, float]  # For each engine: tokens, or starts, a second.
    ratio: float  # To the faster peer: the median of the rounds' ratios.
    bandwidth_share: float | None


def limit(engines: Engines, program: str, *arguments: str) -> float:
    return float(
        subprocess.check_output([engines.build / "bin" / f"bench_{program}", str(engines.threads), *arguments])
    )


def take_turns(
    sides: list[Side], measure: Measure, rounds: int, bandwidth: Callable[[], float] | None = None
) -> tuple[dict[str, float], float, float | None]:
    """The first side is gradus. Each other engine counts with its faster variant."""
    rates: list[list[float]] = [[] for _ in sides]
    shares = []
    for turn in range(rounds):
        for index in sorted(range(len(sides)), reverse=turn % 2 == 1):
            time.sleep(0.05)  # The threads of the last engine spin for a while before they sleep.
            rates[index].append(measure(sides[index]))
            if index == 0 and bandwidth:
                shares.append(rates[0][-1] / bandwidth())
    ranked = sorted(zip(sides, rates, strict=True), key=lambda pair: statistics.median(pair[1]))
    peer = next(values for side, values in reversed(ranked) if side is not sides[0])
    return (
        {side.engine: statistics.median(values) for side, values in ranked},
        statistics.median(ours / theirs for ours, theirs in zip(rates[0], peer, strict=True)),
        statistics.median(shares) if shares else None,
    )


def decoding(rows: int, steps: int) -> Measure:
    def measure(side: Side) -> float:
        side.ask("read", rows, 16)
        return rows * steps / side.ask("step", steps)

    return measure


def compare(engines: Engines, work: str, model: str, weights: str, rounds: int) -> Comparison:
    quantised = weights.startswith("q")
    targets = {"decode, batch 1": 1.4 if quantised else 1, "decode, batch 8": 1.5, "prefill 512": 1.1, "4 beams": 1.5}
    rows = 8 if work == "decode, batch 8" else 1
    positions = {"prefill 512": 512, "decode after 4,096": 4608}.get(work, 256)
    sides = [engines.gradus(model, weights, "f16" if positions > 4096 else "f32"), *engines.ctranslate2(model, weights)]
    if work != "4 beams":
        sides += engines.llama(model, weights, rows, positions)
    measures: dict[str, Measure] = {
        "decode, batch 1": decoding(1, 24),
        "decode, batch 8": decoding(8, 12),
        "prefill 512": lambda side: 512 / side.ask("read", 1, 512),
        "4 beams": lambda side: 48 / side.ask("beams", 4, 128, 48),
        "decode after 4,096": lambda side: 16 / side.ask("step", 16),
    }

    def most_tokens() -> float:
        return limit(engines, "bandwidth", "1") * 1e9 / matrix_bytes(model, weights)

    with ExitStack() as running:
        for side in sides:
            running.enter_context(side)
        for side in sides:
            side.ask(*(("beams", 4, 8, 2) if work == "4 beams" else ("read", 1, 4096 if positions > 4096 else 2)))
        results = take_turns(sides, measures[work], rounds, most_tokens if work == "decode, batch 1" else None)
        return Comparison(work, model, weights, targets.get(work, 1), *results)


def compare_starts(engines: Engines, model: str, stored: str, rounds: int) -> Comparison:
    def measure(side: Side) -> float:
        begun = time.perf_counter()
        with side:
            side.ask("read", 1, 8)
            return 1 / (time.perf_counter() - begun)

    sides = [engines.gradus(model, "stored"), *engines.llama(model, stored, 1, 256)]
    return Comparison("start to first token", model, "stored", 1 / 1.5, *take_turns(sides, measure, rounds))
