"""Sets of texts, and the tokens that spell them."""

import json
import reprlib
import tempfile
import warnings
from collections.abc import Iterable, Mapping
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from . import _native
from ._classes import adapter_of, is_class
from ._tokenizer import Tokenizer

MOST_TOKENS = 2**24
USUAL_WHITESPACE = 32


class Grammar:
    """A compiled set of texts. It knows no vocabulary, and threads may share one. Its pickle holds its source.

    An eager text ends with the first token after which it is complete. Any other ends with an end token.
    """

    _compiled: _native.Grammar
    _language: str
    _text: str
    _settings: dict[str, Any]
    _kind: Any
    """The class that it was made from, or None."""

    def __init__(self, *arguments: object) -> None:
        raise TypeError("make a grammar with Grammar.json_schema, Grammar.regex, Grammar.kbnf or Grammar.gbnf")

    @classmethod
    def json_schema(
        cls,
        schema: str | bool | Mapping[str, Any] | type[Any],
        *,
        strict: bool | None = None,
        max_whitespace: int = USUAL_WHITESPACE,
        eager: bool = False,
    ) -> "Grammar":
        """From a schema, or from a Pydantic class, a dataclass or any other type that Pydantic knows.

        With `strict`, keys come in their declared order, and no undeclared ones are allowed. That is the default for a
        class; give it for any schema that is to generate. `max_whitespace` is the longest run of it between two parts
        of the text. 0 gives compact JSON.
        """
        kind: Any = schema if is_class(schema) else None
        if kind is not None:
            schema = adapter_of(kind).json_schema()
        text = schema if isinstance(schema, str) else json.dumps(schema)
        strict = kind is not None if strict is None else strict
        settings = {"eager": eager, "max_whitespace": max_whitespace, "strict": strict}
        grammar = cls._compile("json_schema", text, settings, kind)
        for warning in grammar._compiled.warnings:
            warnings.warn(warning, stacklevel=2)
        return grammar

    @classmethod
    def regex(cls, pattern: str, *, eager: bool = False) -> "Grammar":
        """The texts that match the pattern from end to end."""
        return cls._compile("regex", pattern, {"eager": eager})

    @classmethod
    def kbnf(cls, text: str, *, start_symbol: str = "start", eager: bool = True) -> "Grammar":
        """From the syntax of the package kbnf."""
        return cls._compile("kbnf", text, {"eager": eager, "start": start_symbol})

    @classmethod
    def gbnf(cls, text: str, *, start_symbol: str = "root", eager: bool = False) -> "Grammar":
        """From the syntax of llama.cpp."""
        return cls._compile("gbnf", text, {"eager": eager, "start": start_symbol})

    def __reduce__(self) -> tuple[Any, ...]:
        return self._compile, (self._language, self._text, self._settings, self._kind)

    def __repr__(self) -> str:
        return f"<gradus.Grammar.{self._language} {reprlib.repr(self._text) if self._kind is None else self._kind}>"

    @classmethod
    def _compile(cls, language: str, text: str, settings: dict[str, Any], kind: Any = None) -> "Grammar":
        grammar = cls.__new__(cls)
        grammar._compiled = getattr(_native.Grammar, language)(text, **settings)
        grammar._language, grammar._text, grammar._settings, grammar._kind = language, text, settings, kind
        return grammar

    @staticmethod
    def _compiled_form(grammar: "Grammar") -> _native.Grammar:
        if not isinstance(grammar, Grammar):
            raise TypeError(f"grammar: must be a gradus.Grammar, not {type(grammar).__name__}")
        return grammar._compiled

    def _as_reply_schema(self) -> str | None:
        """Its schema, if the library reads a reply's schema in just the same way."""
        usual = {"eager": False, "max_whitespace": USUAL_WHITESPACE, "strict": True}
        return self._text if self._settings == usual else None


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
        special = list(special_tokens)
        self._index = _native.TokenIndex(pieces, special, self.end_tokens)
        remake = partial(type(self), end_tokens=self.end_tokens, special_tokens=special)
        self._recipe: tuple[Any, ...] = remake, (self._tokens, self._strings)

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
        vocabulary._recipe = cls.from_tokenizer, (tokenizer, vocabulary.end_tokens)
        return vocabulary

    def get_vocab_size(self) -> int:
        """One more than the highest id."""
        return self._size

    def get_token(self, token_id: int) -> bytes | None:
        """A token's bytes, or None for an id that has none."""
        return self._tokens.get(token_id)

    def get_token_id(self, token: bytes) -> int | None:
        """The id of the token with these bytes, or None."""
        return self._ids.get(token)

    def get_token_string(self, token_id: int) -> str | None:
        """A token as readable text, or None."""
        if self._strings is not None:
            return self._strings.get(token_id)
        return None if (token := self.get_token(token_id)) is None else token.decode(errors="backslashreplace")

    def __reduce__(self) -> tuple[Any, ...]:
        return self._recipe

    def __repr__(self) -> str:
        return f"<gradus.Vocabulary of {self._size} tokens>"

    @cached_property
    def _ids(self) -> dict[bytes, int]:
        return {token: token_id for token_id, token in self._tokens.items()}


def _own_form(tokenizer: Any) -> _native.Tokenizer:
    if isinstance(tokenizer, Tokenizer):
        return tokenizer._compiled
    backend = getattr(tokenizer, "backend_tokenizer", tokenizer)
    if not hasattr(backend, "to_str"):
        raise TypeError(f"tokenizer: a {type(tokenizer).__name__} has no tokenizer.json; give Vocabulary its bytes")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "tokenizer.json").write_text(backend.to_str(), encoding="utf-8")
        return _native.Tokenizer.load(folder)
