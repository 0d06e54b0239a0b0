"""Text to token ids and back."""

import os
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

from . import _native
from ._folders import Location
from ._options import json_text

Message = Mapping[str, Any]


class Tokenizer:
    """Text to token ids and back. Threads may share one. Its pickle holds the path that it was read from."""

    _compiled: _native.Tokenizer
    _recipe: tuple[Any, ...]

    def __init__(self, other: "Tokenizer") -> None:
        self._compiled, self._recipe = other._compiled, (Tokenizer, (other,))

    @staticmethod
    def load(path: Location) -> "Tokenizer":
        """Reads a tokenizer.json or a qwen.tiktoken, or a folder that holds one."""
        return Tokenizer._read_from(path, _native.Tokenizer.load(path))

    @staticmethod
    def _read_from(path: Location, compiled: _native.Tokenizer) -> "Tokenizer":
        words = Tokenizer.__new__(Tokenizer)
        words._compiled, words._recipe = compiled, (Tokenizer.load, (os.path.abspath(path),))
        return words

    def encode(
        self,
        text: str,
        max_length: int | None = None,
        *,
        add_special_tokens: bool = True,
        parse_special_tokens: bool = True,
    ) -> list[int]:
        """The ids of a text, or the last `max_length` of them."""
        return self._compiled.encode(text, max_length, add_special_tokens, parse_special_tokens)

    def decode(self, ids: Sequence[int], *, skip_special_tokens: bool = False) -> str:
        """Bytes that form no character become U+FFFD."""
        return self._compiled.decode(ids, skip_special_tokens)

    def find(self, token: str) -> int | None:
        """The id of a token, spelled as in the tokenizer's file."""
        return self._compiled.find(token)

    def __reduce__(self) -> tuple[Any, ...]:
        return self._recipe

    def __repr__(self) -> str:
        return f"<gradus.{type(self).__name__} of {self._compiled.size()} tokens>"


class Tiktoken(Tokenizer):
    """A tokenizer made of ranked byte strings and a word pattern. Its pickle holds those."""

    _compiled: _native.Tiktoken

    def __init__(self, ranks: Mapping[bytes, int], special_tokens: Mapping[str, int], pattern: str) -> None:
        self._compiled = _native.Tiktoken(ranks, special_tokens, pattern)
        self._recipe = Tiktoken, (dict(ranks), dict(special_tokens), pattern)

    def encode_ordinary(self, text: str) -> list[int]:
        """Treats the text of a special token as plain text."""
        return self._compiled.encode_ordinary(text)

    def encode_single_piece(self, piece: bytes | str) -> list[int]:
        """Merges any bytes as one word, without the pattern."""
        return self._compiled.encode_single_piece(piece)


class ChatTokenizer(Tokenizer):
    """A pipeline's tokenizer, which also knows the model's chat template."""

    def __init__(self, words: Tokenizer, folder: Location) -> None:
        self._folder = os.path.abspath(folder)
        self._compiled, self._recipe = words._compiled, (ChatTokenizer, (words, self._folder))

    def encode_history(self, history: Sequence[str], max_length: int) -> list[int]:
        """The last `max_length` tokens of the prompt for turns that alternate from the user's to the user's."""
        if isinstance(history, str):
            raise TypeError("encode_history: takes a list of turns, not one")
        if len(history) % 2 == 0:
            raise ValueError(f"encode_history: turns: {len(history)} is not an odd number")
        if max_length <= 0:
            raise ValueError(f"max_length: {max_length} is not positive")
        messages = [{"role": "assistant" if i % 2 else "user", "content": turn} for i, turn in enumerate(history)]
        return self.encode_chat(messages)[-max_length:]

    def encode_chat(
        self,
        messages: Sequence[Message],
        *,
        add_generation_prompt: bool = True,
        variables: Mapping[str, Any] | None = None,
        continue_final_message: bool = False,
        plain_content: bool = False,
    ) -> list[int]:
        """The prompt for messages in transformers' form. The template sees `variables`, such as `tools`.

        With `continue_final_message` it ends inside the last message. With `plain_content`, a special token that a
        message spells is ordinary text.
        """
        how = _native.ChatOptions(
            add_generation_prompt, json_text(variables or {}), continue_final_message, plain_content
        )
        return self._template.encode(self._compiled, json_text(messages), how)

    @cached_property
    def _template(self) -> _native.ChatTemplate:
        if (template := _native.ChatTemplate.load(self._folder)) is None:
            raise FileNotFoundError(f"{self._folder}: the model has no chat template")
        return template
