"""Long calls run on a thread of their own. Python handles Ctrl-C only on the main thread, between its own steps, so
that thread waits where a signal can wake it, and then cancels the call."""

import atexit
import os
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, Generic, TypeVar

from . import _native

T = TypeVar("T")


class Cancellation:
    """Ends the calls that were given it as `cancel`. Each returns what it has, with the reason "cancelled"."""

    def __init__(self) -> None:
        self._source = _native.Cancellation()

    def request(self) -> None:
        """Any thread may call this. It holds for later calls too."""
        self._source.request()

    @property
    def requested(self) -> bool:
        """Whether `request` was called."""
        return self._source.requested()

    def __repr__(self) -> str:
        return f"<gradus.Cancellation, {'' if self.requested else 'not '}requested>"


class Call(Generic[T]):
    """Work on a thread that lasts until `stop`. `wake` must free the work from any wait of its own."""

    def __init__(self, work: Callable[[_native.Cancellation], T], wake: Callable[[], None] = lambda: None) -> None:
        self.outcome: Future[T] = Future()
        self.cancellation = _native.Cancellation()
        self._wake = wake
        self._thread = threading.Thread(target=self._run, args=(work,), name="gradus", daemon=True)

    def __enter__(self) -> "Call[T]":
        self.start()
        return self

    def __exit__(self, *error: object) -> None:
        self.stop()

    def start(self) -> None:
        _running.add(self)
        try:
            self._thread.start()
        except BaseException:  # Ctrl-C may come once the thread runs.
            self.stop()
            raise

    def stop(self) -> None:
        self.cancellation.request()
        self._wake()
        # The garbage collector may close a generator from any thread, this call's own included.
        if self._thread.is_alive() and self._thread is not threading.current_thread():
            self._thread.join()
        _running.discard(self)

    def _run(self, work: Callable[[_native.Cancellation], T]) -> None:
        try:
            self.outcome.set_result(work(self.cancellation))
        except BaseException as error:
            self.outcome.set_exception(error)


def interruptible(work: Callable[[_native.Cancellation], T]) -> T:
    with Call(work) as call:
        return call.outcome.result()


_running: set[Call[Any]] = set()
os.register_at_fork(after_in_child=_running.clear)


@atexit.register
def _stop_all() -> None:
    """A thread that is still inside the library must not see the interpreter go."""
    for call in list(_running):
        call.stop()
