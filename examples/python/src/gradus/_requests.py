"""From a call's Python arguments to the library's, and from its result back."""

import inspect
import operator
import traceback
import warnings
from array import array
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Any
from weakref import WeakKeyDictionary

from . import _native
from ._config import GenerationConfig, options_text
from ._grammar import Grammar
from ._threads import OnText

Processor = Callable[[list[int], "memoryview[float]"], Any]
"""Gets a row's tokens so far and the next token's float32 scores. It edits them in place, or returns new ones."""


@dataclass(frozen=True)
class Completion:
    text: str
    """Without special tokens, and cut before a stop string."""
    ids: list[int]
    """The new tokens only, with the end token if there was one."""
    logprobs: list[float]
    score: float
    finish_reason: str
    """One of "eos", "stop", "length", "context" and "time"."""
    complete: bool
    """False if the text ended before it was a whole text of its grammar."""
    seed: int | None
    """The one that sampling used for this prompt, and that gives the same for it alone."""
    top_logprobs: list[list[tuple[int, float]]] = field(default_factory=list)
    """With the option `top_logprobs=k`: for each token, the model's k best as (id, logprob)."""


class Requests:
    """Checks a call's arguments on the caller's thread, and gives what makes its request on the call's own."""

    def __init__(self, pipeline: _native.Pipeline) -> None:
        self._pipeline = pipeline
        self._matchers: WeakKeyDictionary[Grammar, _native.Matcher] = WeakKeyDictionary()

    def __call__(
        self,
        config: GenerationConfig | None,
        grammar: Grammar | None,
        processor: Processor | None,
        options: dict[str, Any],
    ) -> Callable[[_native.Cancellation, OnText | None], _native.Request]:
        text = options_text(config, options)
        matcher = None if grammar is None else self._matcher(grammar)
        edit = None if processor is None else _editing_bytes(processor)
        return lambda cancellation, on_text: _native.Request(text, matcher, edit, on_text, cancellation)

    def _matcher(self, grammar: Grammar) -> _native.Matcher:
        """Kept for as long as the grammar is, with the masks that it has worked out."""
        compiled = Grammar._compiled_form(grammar)
        if grammar not in self._matchers:
            self._matchers[grammar] = self._pipeline.matcher(compiled)
        return self._matchers[grammar]


def one_sequence(options: dict[str, Any]) -> dict[str, Any]:
    if options.get("num_return_sequences") not in (None, 1):
        raise ValueError("num_return_sequences: must be 1 here; generate_batch gives more than one sequence")
    return options | {"num_return_sequences": 1}


def token_ids(ids: Iterable[int], config: GenerationConfig | None) -> list[int]:
    if isinstance(ids, str | bytes):
        raise TypeError(f"expected token ids, not {type(ids).__name__}")
    result = [operator.index(each) for each in ids]
    for each in result:
        if not 0 <= each < 2**31:
            raise ValueError(f"{each} is not a token id")
    if config is None:
        return result
    if config.max_context_length <= 0:
        raise ValueError(f"max_context_length: {config.max_context_length} is not positive")
    if len(result) > config.max_context_length:
        _warn_caller(
            f"a prompt of {len(result)} tokens is cut to its last {config.max_context_length}: "
            "raise the GenerationConfig's max_context_length, or give options as keywords with no config"
        )
    return result[-config.max_context_length :]


def _warn_caller(message: str) -> None:
    """At the first line outside this package. Python shows a warning once for each line."""
    frames = (frame for frame, _ in traceback.walk_stack(inspect.currentframe()))
    own = list(takewhile(lambda frame: frame.f_globals.get("__package__") == __package__, frames))
    warnings.warn(message, stacklevel=len(own) + 1)


def _editing_bytes(processor: Processor) -> Callable[[list[int], bytearray], None]:
    def edit(ids: list[int], data: bytearray) -> None:
        scores = memoryview(data).cast("f")
        result = processor(ids, scores)
        if result is None or result is scores:
            return
        values = array("f", result.tolist() if hasattr(result, "tolist") else result)
        if len(values) != len(scores):
            raise ValueError(f"processor: it was given {len(scores)} scores, but returned {len(values)}")
        data[:] = values

    return edit
