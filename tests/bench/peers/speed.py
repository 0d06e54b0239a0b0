"""Times each kind of work on every engine, in turn."""

import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from statistics import median

from models import EXPERTS, LARGE, matrix_bytes, stored_format
from plan import ALL_BF16, START, Speed, Work
from sides import Engines, Side

# A peer's variant goes on only while its best round reaches this share of the leading peer's median: after one round,
# which may be unlucky, and after more.
FIRST_CUT, LATER_CUT = 0.7, 0.9

Rates = dict[Side, list[float]]


@dataclass
class Comparison:
    rates: dict[str, float]  # For each engine: tokens, or starts, a second.
    variants: dict[str, str]  # The one with which each engine counts.
    ratio: float  # To the fastest peer: the median of the rounds' ratios.
    bandwidth_share: float | None


def limit(engines: Engines, program: str, *arguments: str) -> float:
    return float(subprocess.check_output([engines.program(program), str(engines.threads), *arguments]))


def take_turns(ours: list[Side], peers: list[Side], measure: Callable[[Side], float], rounds: int) -> Rates:
    rates: Rates = {side: [] for side in ours + peers}
    for turn in range(rounds):
        for side in (ours + peers)[:: -1 if turn % 2 else 1]:
            rates[side].append(measure(side))
        least = (LATER_CUT if turn else FIRST_CUT) * max(median(rates[side]) for side in peers)
        peers = [side for side in peers if max(rates[side]) >= least]
    return rates


def comparison(ours: Side, peers: list[Side], rates: Rates, share: float | None = None) -> Comparison:
    ranked = sorted(peers, key=lambda side: (len(rates[side]), median(rates[side])))
    best = {side.engine: side for side in [*ranked, ours]}
    return Comparison(
        {engine: median(rates[side]) for engine, side in best.items()},
        {engine: side.variant for engine, side in best.items()},
        median(mine / theirs for mine, theirs in zip(rates[ours], rates[ranked[-1]], strict=True)),
        share,
    )


def warm_up(side: Side, work: Work, slow: bool) -> None:
    """Pages the weights in. OpenVINO also compiles kernels for each shape, so it reads even a slow prompt whole."""
    if work.beams:
        side.ask("beams", work.beams, 8, 2)
        return
    side.reserve(work.rows, (work.prompt // 256 + 1) * 256)
    if not work.steps:
        side.read(1, 32 if slow and side.engine != "OpenVINO" else work.prompt)
        return
    if side.prompts != (work.rows, work.prompt):
        side.read(work.rows, work.prompt)
    # CTranslate2 reads its prompts again for every `step`, and so has just done all that this would do.
    if side.engine != "CTranslate2":
        side.ask("step", 1)


def rate(side: Side, work: Work, slow: bool) -> float:
    if work.beams:
        return work.steps / side.ask("beams", work.beams, work.prompt, work.steps)
    if not work.steps:
        return work.prompt / side.read(1, work.prompt)
    if not slow:
        side.read(work.rows, work.prompt)
    return work.rows * work.steps / side.ask("step", work.steps)


def compare_work(engines: Engines, ours: dict[Speed, Side], peers: list[Side]) -> Iterator[tuple[Speed, Comparison]]:
    """The rows differ only in gradus's settings, so they share the peers' rounds."""
    first = next(iter(ours))
    work = first.work
    slow = work.long or first.model in (LARGE, EXPERTS)  # Its prompts are read no more often than they must be.
    shares: Rates = {side: [] for side in ours.values() if work.name == "decode, batch 1"}

    def measure(side: Side) -> float:
        tokens = rate(side, work, slow)
        side.settle()
        if side in shares:
            shares[side].append(
                tokens * matrix_bytes(first.model, first.width) / 1e9 / limit(engines, "bandwidth", "1")
            )
        return tokens

    for side in [*ours.values(), *peers]:
        warm_up(side, work, slow)
        side.settle()
    rates = take_turns(list(ours.values()), peers, measure, first.rounds)
    for case, side in ours.items():
        yield case, comparison(side, peers, rates, median(shares[side]) if shares else None)


def compare_loaded(engines: Engines, cases: list[Speed]) -> Iterator[tuple[Speed, Comparison]]:
    """The rows have one model and width, so each process loads its weights once for them all."""
    model, width = cases[0].model, cases[0].width
    settings = {
        case: ("f16" if case.work.long else "f32", "bf16" if case.weights == ALL_BF16 else "f32") for case in cases
    }
    ours = {each: engines.gradus(model, width, *each) for each in settings.values()}
    peers = engines.peers(model, width)
    with ExitStack() as running:
        for side in [*ours.values(), *peers]:
            running.enter_context(side).reserve(1, 256)  # This waits, as an engine needs most memory while it loads.
        for work in dict.fromkeys(case.work for case in cases):
            yield from compare_work(engines, {case: ours[settings[case]] for case in cases if case.work == work}, peers)


def start_rate(side: Side, work: Work) -> float:
    begun = time.perf_counter()
    with side:
        side.reserve(1, 256)
        side.read(1, work.prompt)
        return 1 / (time.perf_counter() - begun)


def compare_starts(engines: Engines, case: Speed) -> Comparison:
    width = stored_format(case.model) if case.weights == "stored" else case.width
    ours = engines.gradus(case.model, case.weights)
    peers = [side for loading in ("mapped", "repacked") for side in engines.llama(case.model, width, loading)]
    for side in (ours, peers[0]):
        start_rate(side, case.work)  # Brings its file into the system's cache.
    return comparison(ours, peers, take_turns([ours], peers, partial(start_rate, work=case.work), case.rounds))


def compare(engines: Engines, cases: list[Speed]) -> Iterator[tuple[Speed, Comparison]]:
    loaded = [case for case in cases if case.work.name != START]
    for group in dict.fromkeys((case.model, case.width) for case in loaded):
        yield from compare_loaded(engines, [case for case in loaded if (case.model, case.width) == group])
    yield from ((case, compare_starts(engines, case)) for case in cases if case.work.name == START)
