"""Many prompts, of which a few run at a time."""

import functools
import secrets
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sized
from concurrent.futures import Future
from queue import SimpleQueue
from typing import Any

from tqdm import tqdm

from ._prompts import Prompt
from ._requests import Request, at_place
from ._results import Completion
from ._threads import Call

Sequences = list[Completion[Any]]

BATCHES_AHEAD = 8
"""How far later prompts may run ahead of a slow one, since their results must be kept until its own is given."""


class _Bar(tqdm):  # type: ignore[misc]
    """tqdm's own would leave a thread behind, and its lock would settle the start method of multiprocessing."""

    monitor_interval = 0


_Bar.set_lock(threading.RLock())


def each_result(
    request: Request, prompts: Iterable[Prompt], batch_size: int, progress: bool | None
) -> Generator[Sequences, None, None]:
    """A chunk of prompts starts as soon as another has ended. One that fails ends the batch when its turn comes."""
    together = max(1, batch_size // request.rows)
    if request.processor is None:
        size, width = 1, min(together, request.speaker.backends.max_batch)
    else:
        # A processor tells rows apart only by their order, so they go in step. A reply's rules are one prompt's.
        size, width = 1 if request.prompter.rules else together, 1
    backend, options_at = request.backend(), _options_by_place(request)
    waiting = _chunks(request, prompts, size)
    outcomes: deque[Future[list[Sequences]]] = deque()
    running: dict[Future[list[Sequences]], Call[list[Sequences]]] = {}
    ended: SimpleQueue[Future[list[Sequences]]] = SimpleQueue()

    def start_next() -> bool:
        if (entry := next(waiting, None)) is None:
            return False
        if isinstance(entry, Exception):
            outcomes.append(Future())
            outcomes[-1].set_exception(entry)
            return False
        place, chunk = entry
        call = Call(functools.partial(request.complete, backend, chunk, options_at(place), place=place))
        call.outcome.add_done_callback(ended.put)
        outcomes.append(call.outcome)
        running[call.outcome] = call
        call.start()
        return True

    # A processor runs only while its caller waits, and never again once it has failed.
    ahead = BATCHES_AHEAD * width if request.processor is None else 1
    total = len(prompts) if isinstance(prompts, Sized) else None
    shown: dict[str, Any] = {"disable": None, "delay": 2} if progress is None else {"disable": not progress}
    with _Bar(total=total, unit="prompt", miniters=1, **shown) as bar:
        try:
            while True:
                while len(running) < width and len(outcomes) < ahead and start_next():
                    pass
                if not outcomes:
                    break
                if outcomes[0] not in running and ended.empty():
                    yield from outcomes.popleft().result()
                else:
                    running.pop(outcome := ended.get()).stop()
                    bar.update(0 if outcome.exception() else len(outcome.result()))
        finally:
            for call in running.values():
                call.cancellation.request()
            for call in running.values():
                call.stop()


def _chunks(
    request: Request, prompts: Iterable[Prompt], size: int
) -> Iterator[tuple[int, list[list[int]]] | Exception]:
    """Each with its first prompt's place. They end at a cancellation, or with the failure of a prompt."""
    numbered = enumerate(prompts)
    first, chunk, failure = 0, list[list[int]](), None
    while failure is None and not request.cancel.requested and (entry := next(numbered, None)):
        place, prompt = entry
        try:
            chunk.append(request.encode(prompt))
        except Exception as error:
            failure = at_place(error, place)
        if len(chunk) == size:
            yield first, chunk
            first, chunk = place + 1, []
    if chunk:
        yield first, chunk
    if failure is not None:
        yield failure


def _options_by_place(request: Request) -> Callable[[int], dict[str, Any]]:
    """The options of a chunk that starts now. The seeds and the time limit are those of one call."""
    options, begun = request.options, time.monotonic()
    seed = int(options.get("seed", secrets.randbits(32)))
    distinct = bool(options.get("distinct_seeds", "seed" not in options))

    def at(place: int) -> dict[str, Any]:
        own: dict[str, Any] = {"seed": (seed + place * distinct) % 2**64, "distinct_seeds": distinct}
        if request.max_time is not None:
            own["max_time"] = max(0, request.max_time - (time.monotonic() - begun))
        return options | own

    return at
