"""Long calls run on a thread of their own. Python handles Ctrl-C only on the main thread, between its own steps, so
that thread waits where a signal can wake it, and then cancels the call."""

import atexit
import threading
from collections.abc import Callable, Generator
from concurrent.futures import Future
from queue import SimpleQueue
from typing import Generic, TypeVar

from ._native import Cancellation

T = TypeVar("T")
OnText = Callable[[str], None]

_running: set[Callable[[], None]] = set()


class _Call(Generic[T]):
    def __init__(self, work: Callable[[Cancellation, OnText], T]) -> None:
        self.result: Future[T] = Future()
        self._chunks: SimpleQueue[str | None] = SimpleQueue()
        self._wanted: SimpleQueue[bool] = SimpleQueue()
        self._listening = True
        self._cancellation = Cancellation()
        self._thread = threading.Thread(target=self._run, args=(work,), name="gradus", daemon=True)

    def chunks(self) -> Generator[str, None, T]:
        try:
            _running.add(self._stop)
            self._thread.start()
            while (chunk := self._chunks.get()) is not None:
                yield chunk
                self._wanted.put(True)
            return self.result.result()
        finally:
            self._stop()

    def _run(self, work: Callable[[Cancellation, OnText], T]) -> None:
        try:
            self.result.set_result(work(self._cancellation, self._hand_over))
        except BaseException as error:
            self.result.set_exception(error)
        self._chunks.put(None)

    def _hand_over(self, chunk: str) -> None:
        """Waits for the reader, so that nothing is generated for one who has lost interest."""
        if self._listening:
            self._chunks.put(chunk)
            self._listening = self._wanted.get()

    def _stop(self) -> None:
        self._cancellation.request()
        self._wanted.put(False)
        # The garbage collector may close a generator from any thread, this call's own included.
        if self._thread.is_alive() and self._thread is not threading.current_thread():
            self._thread.join()
        _running.discard(self._stop)


def streamed(work: Callable[[Cancellation, OnText], T]) -> Generator[str, None, T]:
    """Yields what `work` hands to its second argument, and returns what it returns."""
    return _Call(work).chunks()


def interruptible(work: Callable[[Cancellation], T]) -> T:
    call = _Call(lambda cancellation, _: work(cancellation))
    try:
        next(call.chunks(), None)
    except RuntimeError:  # A generator turns the work's own StopIteration into this.
        if not call.result.done():
            raise
    return call.result.result()


@atexit.register
def _stop_all() -> None:
    """A thread that is still inside the library must not see the interpreter go."""
    for stop in list(_running):
        stop()
