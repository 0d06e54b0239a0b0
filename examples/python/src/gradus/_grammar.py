"""Sets of texts, and the tokens that spell them."""

import json
import tempfile
import warnings
from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from . import _native
from ._native import Tokenizer

MOST_TOKENS = 2**24


class Grammar:
    """A compiled set of texts. It knows no vocabulary, and threads may share one.

    An eager text ends with the first token after which it is complete. Any other ends with an end token.
    """

    def __init__(self, compiled: _native.Grammar) -> None:
        if not isinstance(compiled, _native.Grammar):
            raise TypeError("make a grammar with Grammar.json_schema, Grammar.regex, Grammar.kbnf or Grammar.gbnf")
        self._compiled = compiled

    @classmethod
    def json_schema(
        cls,
        schema: str | bool | Mapping[str, Any],
        *,
        strict: bool = False,
        max_whitespace: int = 32,
        eager: bool = False,
    ) -> "Grammar":
        """Give `strict=True` to generate: keys then come in their declared order, and no undeclared ones are allowed.

        `max_whitespace` is the longest run of it between two parts of the text. 0 gives compact JSON.
        """
        text = schema if isinstance(schema, str) else json.dumps(schema)
        compiled = _native.Grammar.json_schema(text, eager, max_whitespace=max_whitespace, strict=strict)
        for warning in compiled.warnings:
            warnings.warn(warning, stacklevel=2)
        return cls(compiled)

    @classmethod
    def regex(cls, pattern: str, *, eager: bool = False) -> "Grammar":
        return cls(_native.Grammar.regex(pattern, eager))

    @classmethod
    def kbnf(cls, text: str, *, start_symbol: str = "start", eager: bool = True) -> "Grammar":
        return cls(_native.Grammar.kbnf(text, eager, start_symbol))

    @classmethod
    def gbnf(cls, text: str, *, start_symbol: str = "root", eager: bool = False) -> "Grammar":
        return cls(_native.Grammar.gbnf(text, eager, start_symbol))

    @staticmethod
    def _compiled_form(grammar: "Grammar") -> _native.Grammar:
        if not isinstance(grammar, Grammar):
            raise TypeError(f"grammar: must be a gradus.Grammar, not {type(grammar).__name__}")
        return grammar._compiled


class Vocabulary:
    """Each token's bytes, arranged for making masks. Make it once for a tokenizer: it serves every grammar.

    Ids may have gaps. `end_tokens` end a text, and no other of the `special_tokens` is ever allowed.
    """

    def __init__(
        self,
        id_to_token: Mapping[int, bytes],
        id_to_token_string: Mapping[int, str] | None = None,
        *,
        end_tokens: Iterable[int] = (),
        special_tokens: Iterable[int] = (),
    ) -> None:
        self._tokens = dict(id_to_token)
        self._strings = None if id_to_token_string is None else dict(id_to_token_string)
        self.end_tokens = tuple(end_tokens)
        for token_id, token in self._tokens.items():
            if not isinstance(token, bytes):
                raise TypeError(f"id_to_token: token {token_id} must be bytes, not {type(token).__name__}")
            if not 0 <= token_id < MOST_TOKENS:
                raise ValueError(f"id_to_token: the id {token_id} is not between 0 and {MOST_TOKENS - 1}")
        self._size = max(self._tokens, default=-1) + 1
        pieces = [self._tokens.get(token_id, b"") for token_id in range(self._size)]
        self._index = _native.TokenIndex(pieces, list(special_tokens), self.end_tokens)

    @classmethod
    def from_tokenizer(cls, tokenizer: Any, end_tokens: Iterable[int] | None = None) -> "Vocabulary":
        """From a tokenizer of gradus, tokenizers or transformers. `end_tokens` defaults to any `eos_token_id`."""
        if end_tokens is None:
            end = getattr(tokenizer, "eos_token_id", None)
            end_tokens = [] if end is None else [end]
        own = _own_form(tokenizer)
        vocabulary = cls.__new__(cls)
        vocabulary._tokens, vocabulary._strings = dict(enumerate(_native.tokens_of(own))), None
        vocabulary._size, vocabulary.end_tokens = len(vocabulary._tokens), tuple(end_tokens)
        # The tokenizer also knows how the first token of a text is decoded.
        vocabulary._index = _native.TokenIndex.of(own, vocabulary.end_tokens)
        return vocabulary

    def get_vocab_size(self) -> int:
        """One more than the highest id."""
        return self._size

    def get_token(self, token_id: int) -> bytes | None:
        return self._tokens.get(token_id)

    def get_token_id(self, token: bytes) -> int | None:
        return self._ids.get(token)

    def get_token_string(self, token_id: int) -> str | None:
        if self._strings is not None:
            return self._strings.get(token_id)
        return None if (token := self.get_token(token_id)) is None else token.decode(errors="backslashreplace")

    @cached_property
    def _ids(self) -> dict[bytes, int]:
        return {token: token_id for token_id, token in self._tokens.items()}


def _own_form(tokenizer: Any) -> Tokenizer:
    if isinstance(tokenizer, Tokenizer):
        return tokenizer
    backend = getattr(tokenizer, "backend_tokenizer", tokenizer)
    if not hasattr(backend, "to_str"):
        raise TypeError(f"tokenizer: a {type(tokenizer).__name__} has no tokenizer.json; give Vocabulary its bytes")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "tokenizer.json").write_text(backend.to_str(), encoding="utf-8")
        return Tokenizer.load(folder)
