"""Long calls run on a thread of their own. Python handles Ctrl-C only on the main thread, between its own steps, so
that thread waits where a signal can wake it, and then cancels the call."""

import atexit
import os
import threading
from collections import deque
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
        self._is_the_exit_s_own = threading.current_thread() in _exiting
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

    def _run(self, work: Callable[[_native.Cancellation], T]) -> None:
        # In this order, the exit either finds this call or is seen by it.
        _running.add(self)
        try:
            if self._is_the_exit_s_own:
                _exiting.add(self._thread)
            elif _exiting:
                raise SystemExit  # It ends a daemon thread without a word.
            self.outcome.set_result(work(self.cancellation))
        except BaseException as error:
            self.outcome.set_exception(error)
        finally:
            _running.discard(self)


def interruptible(work: Callable[[_native.Cancellation], T]) -> T:
    with Call(work) as call:
        return call.outcome.result()


class Line:
    """Starts calls in their order, with at most `places` threads at a time."""

    def __init__(self, places: int) -> None:
        self._places = places
        self._waiting: deque[Call[Any]] = deque()
        self._lock = threading.Lock()

    def add(self, call: Call[Any]) -> None:
        call.outcome.add_done_callback(self._leave)
        self._waiting.append(call)
        self._advance()

    def _leave(self, outcome: object) -> None:
        with self._lock:
            self._places += 1
            if _exiting:
                self._waiting.clear()
        self._advance()

    def _advance(self) -> None:
        with self._lock:
            if self._places == 0 or not self._waiting:
                return
            self._places -= 1
            call = self._waiting.popleft()
        try:
            call.start()
        except RuntimeError as error:  # There is no thread to be had.
            call.outcome.set_exception(error)


_running: set[Call[Any]] = set()
os.register_at_fork(after_in_child=_running.clear)

_exiting: set[threading.Thread] = set()
"""Empty until the exit. Then only these start calls: the one that runs the exit handlers, and its calls' own."""


@atexit.register
def _stop_all() -> None:
    """A call that may still run Python code from inside the library must not see the interpreter go."""
    _exiting.add(threading.current_thread())
    calls = list(_running)
    # One may be waiting for another, which its processor made.
    for call in calls:
        call.cancellation.request()
    for call in calls:
        call.stop()
