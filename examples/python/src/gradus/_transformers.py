"""Constrained decoding inside transformers' own `generate`."""

import math
from dataclasses import dataclass, field
from typing import Any, TypeVar

from . import _arrays, _native
from ._grammar import Grammar, Vocabulary

Scores = TypeVar("Scores")


@dataclass(slots=True)
class _Text:
    """A node in the tree of the rows seen so far. transformers never says which row came from which."""

    matcher: _native.Matcher | None
    """None once the text has left the grammar, as a beam of no probability may, or the padding after its end."""
    longer: dict[int, "_Text"] = field(default_factory=dict)

    def followed_by(self, token: int) -> "_Text":
        if token not in self.longer:
            fork = self.matcher.fork() if self.matcher else None
            self.longer[token] = _Text(fork if fork and fork.accept(token) in ("ongoing", "finished") else None)
        return self.longer[token]


class LogitsProcessor:
    """Holds what transformers generates to a grammar: `model.generate(..., logits_processor=[processor])`.

    It follows batches, beams and assisted decoding, and serves one call after another. `tokenizer` is the model's, or a
    `Vocabulary` with the model's end tokens.
    """

    def __init__(self, grammar: Grammar, tokenizer: Any) -> None:
        vocabulary = tokenizer if isinstance(tokenizer, Vocabulary) else Vocabulary.from_tokenizer(tokenizer)
        if not vocabulary.end_tokens:
            raise ValueError("tokenizer: it names no end token; give Vocabulary.from_tokenizer(tokenizer, end_tokens)")
        self._grammar, self._vocabulary = grammar, vocabulary
        self._start = _native.Matcher(Grammar._compiled_form(grammar), vocabulary._index)
        self.reset()

    def reset(self) -> None:
        """Needed only before a call whose prompt could pass for a step of the last one: its prompt and some output."""
        self._prompt_length = 0
        self._last_length = 0
        self._prompts: dict[tuple[int, ...], _Text] = {}

    def __call__(self, input_ids: Any, scores: Scores) -> Scores:
        _arrays.check_floats(scores)
        result: Any = _arrays.copy_of(scores)
        if input_ids.ndim != 2 or result.ndim != 2 or len(input_ids) != len(result):
            raise AssertionError(f"expected one row of scores for each of ids: {input_ids.shape}, {result.shape}")
        for row, text in enumerate(self._texts(input_ids.tolist())):
            _arrays.check_row(result[row], self._vocabulary.get_vocab_size())
            must_end = True
            if text.matcher and not text.matcher.is_finished():
                mask = text.matcher.mask()
                result[row] = _arrays.masked(result[row], mask)
                must_end = mask.allows(self._vocabulary.end_tokens[0]) and result[row].max() == -math.inf
            if must_end:
                # Whatever earlier processors have banned, such as a minimum length, the row must have a way to end.
                result[row] = -math.inf
                result[row, list(self._vocabulary.end_tokens)] = 0
        masked: Scores = result
        return masked

    def __repr__(self) -> str:
        return f"<gradus.LogitsProcessor for {self._grammar!r}>"

    def _texts(self, rows: list[list[int]]) -> list[_Text]:
        """Rows go on from those of the last step, or from an accepted draft. Any others are a new call's prompts."""
        is_next_step = len(rows[0]) == self._last_length + 1
        self._last_length = len(rows[0])
        texts = [parent.followed_by(row[-1]) for row in rows if (parent := self._seen(row[:-1]))]
        if len(texts) == len(rows) and (is_next_step or all(text.matcher for text in texts)):
            return texts
        self._prompt_length = len(rows[0])
        self._prompts = {tuple(row): _Text(self._start.following(row)) for row in rows}
        return [self._prompts[tuple(row)] for row in rows]

    def _seen(self, row: list[int]) -> _Text | None:
        text = self._prompts.get(tuple(row[: self._prompt_length]))
        for token in row[self._prompt_length :]:
            text = text.longer.get(token) if text else None
        return text
