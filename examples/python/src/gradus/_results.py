"""What calls give."""

import json
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Generic, cast

from typing_extensions import TypeVar

from ._classes import adapter_of
from ._tools import ToolCall

Parsed = TypeVar("Parsed", default=Any)


@dataclass(frozen=True, kw_only=True)
class Statistics:
    """Of one prompt, with all its sequences. Times are in seconds, from when it joined the batch."""

    tokens_in: int = 0
    tokens_reused: int = 0
    """Of those, the ones that another prompt had left in the cache."""
    tokens_out: int = 0
    tokens_drafted: int = 0
    tokens_accepted: int = 0
    """Of the drafted tokens, the ones that were right."""
    time_to_first_token: float = 0
    duration: float = 0

    @property
    def tokens_per_second(self) -> float:
        """The new tokens over the whole duration."""
        return self.tokens_out / self.duration if self.duration else 0


@dataclass(frozen=True, repr=False)
class Completion(Generic[Parsed]):
    """One generated sequence."""

    text: str
    """Without special tokens, and cut before a stop string."""
    ids: list[int]
    """The new tokens only, with the end token if there was one."""
    logprobs: list[float]
    score: float
    finish_reason: str
    """One of "eos", "stop", "length", "context", "time" and "cancelled"."""
    complete: bool
    """False if the text ended before it was a whole text of its grammar, or inside a tool call."""
    seed: int | None
    """The one that sampling used for this prompt, and that gives the same for it alone."""
    top_logprobs: list[list[tuple[int, float]]] = field(default_factory=list)
    """With the option `top_logprobs=k`: for each token, the model's k best as (id, logprob)."""
    reasoning: str = ""
    tool_calls: list[ToolCall] = field(default_factory=list)
    statistics: Statistics = field(default=Statistics(), compare=False)

    # The grammar's class. As a field, it would keep `dataclasses.asdict` from giving plain data.
    _kind = None

    @cached_property
    def parsed(self) -> Parsed:
        """The text as an object of the grammar's class, or else as JSON. Raises ValueError if it is none."""
        if not self.complete:
            raise ValueError(f"parsed: the text was cut short after {len(self.ids)} tokens, by {self.finish_reason}")
        value = json.loads(self.text) if self._kind is None else adapter_of(self._kind).validate_json(self.text)
        return cast(Parsed, value)

    def __repr__(self) -> str:
        calls = f", tool_calls={self.tool_calls}" if self.tool_calls else ""
        return f"<gradus.Completion {self.text!r}{calls}, {len(self.ids)} tokens, {self.finish_reason}>"


@dataclass(frozen=True, repr=False, kw_only=True)
class Score:
    """How likely the model finds a continuation."""

    ids: list[int]
    logprobs: list[float]
    """Of each token, given the prompt and the tokens before it."""
    perplexity: float
    """e to the minus mean of those."""
    top_logprobs: list[list[tuple[int, float]]]
    """With the option `top_logprobs=k`: for each token, the model's k best as (id, logprob)."""

    @property
    def score(self) -> float:
        """The log-probability of the whole continuation."""
        return sum(self.logprobs)

    def __repr__(self) -> str:
        return f"<gradus.Score {self.score:.4f}, {len(self.ids)} tokens>"
