"""The running batch of a pipeline."""

import os
import threading
from dataclasses import dataclass

from . import _native


@dataclass(frozen=True, kw_only=True)
class Status:
    """A pipeline's shared batch at one moment."""

    queued: int
    running: int
    prefixes: int
    """Recent prompts and answers, kept for later prompts that begin alike."""
    cache_bytes: int


class Backends:
    """The one that calls share. A backend's threads are fixed, and do not survive a fork."""

    def __init__(self, pipeline: _native.Pipeline, max_batch: int, max_cache_bytes: int | None) -> None:
        self.max_batch = max_batch
        self._make = lambda threads: _native.Backend(pipeline, max_batch, max_cache_bytes, threads)
        self._shared: dict[tuple[int, int], _native.Backend] = {}
        self._lock = threading.Lock()

    def shared(self, threads: int) -> _native.Backend:
        """One that is replaced lives on until its calls have ended."""
        key = os.getpid(), threads
        with self._lock:
            if key not in self._shared:
                self._shared = {key: self._make(threads)}
            return self._shared[key]

    def status(self) -> Status:
        for (process, _), backend in self._shared.items():
            if process == os.getpid():
                queued, running, prefixes, cache_bytes = backend.status()
                return Status(queued=queued, running=running, prefixes=prefixes, cache_bytes=cache_bytes)
        return Status(queued=0, running=0, prefixes=0, cache_bytes=0)
