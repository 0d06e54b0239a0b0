"""KBNF's engine, over gradus's grammars."""

import ctypes
import enum
from array import array
from dataclasses import dataclass
from typing import TypeVar

from . import _arrays, _native
from ._grammar import Grammar, Vocabulary

Logits = TypeVar("Logits")


class AcceptTokenResult(enum.Enum):
    """Whether the text goes on after a token."""

    Ongoing = "ongoing"
    Finished = "finished"


@dataclass(slots=True)
class EngineConfig:
    """The part of KBNF's config that has a meaning here."""

    start_nonterminal: str = "start"


class Engine:
    """Follows one text through a grammar, given as KBNF text or as any `Grammar`. A copy is a fork, and is cheap.

    Accepting a token does not change the mask: `compute_allowed_token_ids` and `update_logits` do. Until the first of
    those, no token is allowed. A call that raises leaves the engine as it was.
    """

    def __init__(self, grammar: str | Grammar, vocabulary: Vocabulary, config: EngineConfig | None = None) -> None:
        if not isinstance(vocabulary, Vocabulary):
            raise TypeError(f"vocabulary: must be a gradus.Vocabulary, not {type(vocabulary).__name__}")
        if isinstance(grammar, str):
            grammar = Grammar.kbnf(grammar, start_symbol=(config or EngineConfig()).start_nonterminal)
        elif config is not None:
            raise ValueError("config: is for KBNF text; a Grammar has its start already")
        self._vocabulary = vocabulary
        self._matcher = _native.Matcher(Grammar._compiled_form(grammar), vocabulary._index)
        self._mask: _native.Mask | None = None

    def try_accept_new_token(self, token_id: int) -> AcceptTokenResult:
        """Raises ValueError if the token is unknown or not allowed, or the text has finished."""
        status = self._matcher.accept(token_id) if self._knows(token_id) else "unknown_token"
        return _result(status, f"token {token_id}")

    def try_accept_new_bytes(self, data: bytes) -> AcceptTokenResult:
        """Takes all of the bytes, or none."""
        return _result(self._matcher.accept_bytes(data), repr(data))

    def compute_allowed_token_ids(self) -> None:
        """Computes the mask of the tokens that may come next."""
        self._mask = self._matcher.mask()

    def mask_logits(self, logits: Logits) -> Logits:
        """Sets the logits that the last computation does not allow to minus infinity, with any past the vocabulary.

        `logits` is a NumPy array or a torch tensor of shape (n,) or (1, n). It is changed in place and returned, unless
        it is read-only or tracks gradients: the result is then a copy. Another type, or a dtype that is not floating,
        is a TypeError; another shape is an AssertionError; too few logits are a ValueError.
        """
        _arrays.check_row(logits, self._vocabulary.get_vocab_size())
        result: Logits = _arrays.masked(logits, self._mask)
        return result

    def update_logits(self, token_id: int, logits: Logits) -> tuple[Logits, AcceptTokenResult]:
        """Accepts a token, computes the next mask and applies it. If the text finishes, the logits stay as they are."""
        _arrays.check_row(logits, self._vocabulary.get_vocab_size())
        result = self.try_accept_new_token(token_id)
        if result is AcceptTokenResult.Finished:
            return logits, result
        self.compute_allowed_token_ids()
        return _arrays.masked(logits, self._mask), result

    def check_if_token_is_allowed(self, token_id: int) -> bool:
        """By the last computation."""
        return self._mask is not None and self._knows(token_id) and self._mask.allows(token_id)

    def get_allowed_token_ids_from_last_computation(self) -> list[int]:
        """In rising order."""
        return [] if self._mask is None else self._mask.allowed_ids()

    def get_disallowed_token_ids_from_last_computation(self) -> list[int]:
        """In rising order."""
        allowed = set(self.get_allowed_token_ids_from_last_computation())
        return [token_id for token_id in range(self._vocabulary.get_vocab_size()) if token_id not in allowed]

    def get_number_of_allowed_token_ids(self) -> int:
        """By the last computation."""
        return len(self.get_allowed_token_ids_from_last_computation())

    def get_number_of_disallowed_token_ids(self) -> int:
        """By the last computation."""
        return self._vocabulary.get_vocab_size() - self.get_number_of_allowed_token_ids()

    def get_index_of_allowed_token_ids(self) -> bytes:
        """A key for caches: within a process, masks with the same key hold the same tokens."""
        return (0 if self._mask is None else self._mask.id).to_bytes(8, "little")

    def write_allowed_token_ids_to_buffer(self, address: int, length: int) -> None:
        """`address` must be that of `length` 64-bit integers on the host."""
        _write(self.get_allowed_token_ids_from_last_computation(), address, length)

    def write_disallowed_token_ids_to_buffer(self, address: int, length: int) -> None:
        """`address` must be that of `length` 64-bit integers on the host."""
        _write(self.get_disallowed_token_ids_from_last_computation(), address, length)

    def is_finished(self) -> bool:
        """Whether the text has ended, so that no more is accepted."""
        return self._matcher.is_finished()

    def reset(self) -> None:
        """Goes back to the empty text, with no mask."""
        self._matcher.reset()
        self._mask = None

    def get_vocab(self) -> Vocabulary:
        """The vocabulary that it was made with."""
        return self._vocabulary

    def __copy__(self) -> "Engine":
        fork = object.__new__(type(self))
        vars(fork).update(vars(self), _matcher=self._matcher.fork())
        return fork

    def __deepcopy__(self, memo: object) -> "Engine":
        return self.__copy__()

    def __repr__(self) -> str:
        return f"<gradus.Engine, {'finished' if self.is_finished() else 'ongoing'}>"

    def _knows(self, token_id: int) -> bool:
        return 0 <= token_id < self._vocabulary.get_vocab_size()


def _result(status: str, offered: str) -> AcceptTokenResult:
    refusals = {
        "rejected": "no text of the grammar goes on like this",
        "unknown_token": "it is not in the vocabulary",
        "already_finished": "the text has finished",
    }
    if status in refusals:
        raise ValueError(f"cannot accept {offered}: {refusals[status]}")
    return AcceptTokenResult(status)


def _write(ids: list[int], address: int, length: int) -> None:
    if length < len(ids):
        raise ValueError(f"the buffer has room for {length} ids, but there are {len(ids)}")
    if ids and address <= 0:
        raise ValueError(f"{address} is not the address of a buffer")
    data = array("q", ids).tobytes()
    ctypes.memmove(address, data, len(data))
