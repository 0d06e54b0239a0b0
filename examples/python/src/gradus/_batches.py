"""Many prompts, of which a few run at a time."""

import functools
import secrets
import threading
import time
from collections import deque
from collections.abc import Generator, Iterable, Iterator, Sized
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
    """A prompt starts as soon as another has ended. One that fails ends the batch when its turn comes."""
    width = min(max(1, batch_size // request.rows), request.speaker.backends.max_batch)
    waiting = zip(enumerate(prompts), _options_in_turn(request), strict=False)
    outcomes: deque[Future[Sequences]] = deque()
    running: dict[Future[Sequences], Call[Sequences]] = {}
    ended: SimpleQueue[Future[Sequences]] = SimpleQueue()

    def start_next() -> bool:
        nonlocal waiting
        if (entry := next(waiting, None)) is None:
            return False
        (place, prompt), options = entry
        try:
            ids = request.encode(prompt)
        except Exception as error:
            outcomes.append(Future())
            outcomes[-1].set_exception(at_place(error, place))
            waiting = zip((), (), strict=True)
            return False
        call = Call(functools.partial(request.complete, backend, ids, options, place=place))
        call.outcome.add_done_callback(ended.put)
        outcomes.append(call.outcome)
        running[call.outcome] = call
        call.start()
        return True

    total = len(prompts) if isinstance(prompts, Sized) else None
    shown: dict[str, Any] = {"disable": None, "delay": 2} if progress is None else {"disable": not progress}
    with request.backend() as backend, _Bar(total=total, unit="prompt", miniters=1, **shown) as bar:
        try:
            while True:
                while len(running) < width and len(outcomes) < BATCHES_AHEAD * width and start_next():
                    pass
                if not outcomes:
                    break
                if outcomes[0] not in running and ended.empty():
                    yield outcomes.popleft().result()
                else:
                    running.pop(ended.get()).stop()
                    bar.update()
        finally:
            for call in running.values():
                call.cancellation.request()
            for call in running.values():
                call.stop()


def _options_in_turn(request: Request) -> Iterator[dict[str, Any]]:
    """Each prompt's options. The seeds and the time limit are those of one call."""
    options, begun = request.options, time.monotonic()
    seed = int(options.get("seed", secrets.randbits(32)))
    step = int(options.get("distinct_seeds", "seed" not in options))
    while True:
        own: dict[str, Any] = {"seed": seed}
        if request.max_time is not None:
            own["max_time"] = max(0, request.max_time - (time.monotonic() - begun))
        yield options | own
        seed = (seed + step) % 2**64
