"""The four ways to wait for one completion: whole or in pieces, in a thread or in asyncio."""

import asyncio
import functools
import os
from collections.abc import Callable, Generator
from concurrent.futures import Future
from contextlib import ExitStack, suppress
from queue import SimpleQueue
from typing import Any, Generic

from . import _native
from ._results import Completion, Parsed
from ._threads import Call, Line, interruptible

OnText = Callable[[str], object]
Work = Callable[[_native.Cancellation, OnText | None], Completion[Any]]


class Job:
    """Work, with what its caller has got of it. The caller holds it in a `with` block meanwhile."""

    pieces: list[str] | None = None
    """If it is a list, the text so far goes there."""
    completion: Completion[Any] | None = None

    def __init__(self, work: Work) -> None:
        self.work = work

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        pass

    def note(self, piece: str) -> str:
        if self.pieces is not None:
            self.pieces.append(piece)
        return piece

    def whole(self, cancellation: _native.Cancellation) -> Completion[Any]:
        return self.work(cancellation, None if self.pieces is None else self.note)


def completed(job: Job) -> Completion[Any]:
    with job:
        job.completion = interruptible(job.whole)
        return job.completion


def streamed(job: Job) -> Generator[str, None, Completion[Any]]:
    pieces: SimpleQueue[str | None] = SimpleQueue()
    wanted: SimpleQueue[bool] = SimpleQueue()
    listening = True

    def hand_over(piece: str) -> None:
        """Waits for the reader, so that work which runs on its own thread keeps in step."""
        nonlocal listening
        if listening:
            pieces.put(piece)
            listening = wanted.get()

    call = Call(lambda cancellation: job.work(cancellation, hand_over), wake=lambda: wanted.put(False))
    call.outcome.add_done_callback(lambda _: pieces.put(None))
    with job, call:
        while (piece := pieces.get()) is not None:
            yield job.note(piece)
            wanted.put(True)
        job.completion = call.outcome.result()
        return job.completion


async def awaited(job: Job) -> Completion[Any]:
    with ExitStack() as stack:
        stack.enter_context(job)
        job.completion = await _started(job.whole, stack)
    return job.completion


class AsyncStream(Generic[Parsed]):
    """The text in pieces, for `async for`. Closing or dropping it, or cancelling its reader, ends the generation."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self._pieces: asyncio.Queue[str | None] = asyncio.Queue()
        self._outcome: asyncio.Future[Completion[Any]] | None = None
        self._stack = ExitStack()
        self._is_open = True

    @property
    def completion(self) -> Completion[Parsed]:
        """The whole result, once the last piece was read."""
        if self._job.completion is None:
            raise RuntimeError("completion: the stream was not read to its end")
        return self._job.completion

    async def aclose(self) -> None:
        """Ends the generation."""
        self._is_open = False
        self._stack.close()

    def __aiter__(self) -> "AsyncStream[Parsed]":
        return self

    async def __anext__(self) -> str:
        if self._is_open:
            try:
                outcome = self._outcome = self._outcome or self._start()
                if (piece := await self._pieces.get()) is not None:
                    return self._job.note(piece)
                if self._is_open:
                    self._job.completion = outcome.result()
            except BaseException:
                self._is_open = False
                with self._stack:
                    raise
        await self.aclose()
        raise StopAsyncIteration

    # An asynchronous generator would be closed only at a later turn of the loop, and keep a chat busy until then.
    def __del__(self) -> None:
        self._stack.close()

    def __repr__(self) -> str:
        return f"<gradus.AsyncStream, {'open' if self._is_open else 'closed'}>"

    def _start(self) -> "asyncio.Future[Completion[Any]]":
        self._stack.enter_context(self._job)
        work, put = self._job.work, self._pieces.put_nowait  # Nothing may refer back to the stream.
        soon = asyncio.get_running_loop().call_soon_threadsafe
        outcome = _started(lambda cancellation: work(cancellation, lambda piece: soon(put, piece)), self._stack)
        outcome.add_done_callback(lambda _: put(None))
        return outcome


def _started(
    work: Callable[[_native.Cancellation], Completion[Any]], stack: ExitStack
) -> "asyncio.Future[Completion[Any]]":
    """Closing `stack` cancels it."""
    loop = asyncio.get_running_loop()
    outcome: asyncio.Future[Completion[Any]] = loop.create_future()

    def run(cancellation: _native.Cancellation) -> Completion[Any]:
        try:
            return work(cancellation)
        except StopIteration as error:  # No future of asyncio can hold it.
            raise RuntimeError("processor: it raised StopIteration") from error

    def settle(ended: Future[Completion[Any]]) -> None:
        if outcome.cancelled():
            return
        if (error := ended.exception()) is None:
            outcome.set_result(ended.result())
        else:
            outcome.set_exception(error)

    # asyncio.wrap_future would log an error for a call that ends after its loop was closed.
    def hand_over(ended: Future[Completion[Any]]) -> None:
        with suppress(RuntimeError):
            loop.call_soon_threadsafe(settle, ended)

    call = Call(run)
    call.outcome.add_done_callback(hand_over)
    stack.callback(lambda: loop.is_closed() or outcome.cancel())
    stack.callback(call.cancellation.request)
    _line_of_tasks(os.getpid()).add(call)
    return outcome


@functools.cache
def _line_of_tasks(process: int) -> Line:
    """Each thread waits for one request. A forked child has none of its parent's."""
    return Line(256)
