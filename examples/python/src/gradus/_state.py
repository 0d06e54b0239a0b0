"""A row of tokens with its cache."""

import operator
import threading
from collections.abc import Iterable
from typing import TYPE_CHECKING, SupportsIndex

from . import _native
from ._config import ModelConfig
from ._prompts import token_ids

if TYPE_CHECKING:
    import numpy
    from numpy.typing import NDArray


class State:
    """The tokens that a model has been given, from `Pipeline.start`. A copy is a fork.

    With an encoder, they are the decoder's: its start token, and what was appended.
    """

    def __init__(self, compiled: _native.State, config: ModelConfig) -> None:
        self._compiled, self._config = compiled, config
        self._lock = threading.Lock()

    @property
    def ids(self) -> list[int]:
        """The prompt's, and those that were appended."""
        with self._lock:
            return self._compiled.ids()

    def logits(self) -> "NDArray[numpy.float32]":
        """The scores of the next token, as a new array. The model reads only the tokens that are new to it."""
        import numpy

        with self._lock:
            return numpy.frombuffer(self._compiled.logits(), numpy.float32)

    def append(self, ids: SupportsIndex | Iterable[SupportsIndex]) -> None:
        """Adds one token or several. The next `logits` reads them all in one pass."""
        is_one = not isinstance(ids, Iterable) or getattr(ids, "ndim", 1) == 0
        added = token_ids([ids] if is_one else ids)  # type: ignore[arg-type]
        if (highest := max(added, default=0)) >= self._config.vocab_size:
            raise ValueError(f"append: the id {highest} is outside the vocabulary of {self._config.vocab_size}")
        with self._lock:
            length, limit = self._compiled.length() + len(added), self._config.max_length
            if limit is not None and length > limit:
                raise ValueError(f"append: {length} tokens are more than the model's {limit} positions")
            self._compiled.append(added)

    def truncate(self, length: SupportsIndex) -> None:
        """Keeps only the first `length` tokens, which may end inside the prompt."""
        with self._lock:
            if not 1 <= (kept := operator.index(length)) <= self._compiled.length():
                raise ValueError(f"truncate: {kept} is not between 1 and {self._compiled.length()}")
            self._compiled.truncate(kept)

    def fork(self) -> "State":
        """A state that goes on by itself. The two share the cache of their common past."""
        with self._lock:
            return State(self._compiled.fork(), self._config)

    def __len__(self) -> int:
        with self._lock:
            return self._compiled.length()

    def __copy__(self) -> "State":
        return self.fork()

    def __deepcopy__(self, memo: object) -> "State":
        return self.fork()

    def __repr__(self) -> str:
        return f"<gradus.State of {len(self)} tokens>"
