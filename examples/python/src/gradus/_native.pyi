# Written by `python -m nanobind.stubgen -m gradus._native`, and formatted. A test keeps it current.
# mypy: disable-error-code="type-arg"

import os
import pathlib
from collections.abc import Callable, Mapping, Sequence
from typing import Any, overload

version: str

class Tokenizer:
    """Text to token ids and back. Threads may share one."""

    def __init__(self, other: Tokenizer) -> None: ...
    @staticmethod
    def load(path: str | os.PathLike) -> Tokenizer:
        """Reads a tokenizer.json or a qwen.tiktoken, or a folder that holds one."""

    def encode(
        self,
        text: str,
        max_length: int | None = None,
        *,
        add_special_tokens: bool = True,
        parse_special_tokens: bool = True,
    ) -> list[int]:
        """The ids of a text, or the last `max_length` of them."""

    def decode(self, ids: Sequence[int], *, skip_special_tokens: bool = False) -> str:
        """Bytes that form no character become U+FFFD."""

    def find(self, token: str) -> int | None:
        """The id of a token, spelled as in the tokenizer's file."""

class Tiktoken(Tokenizer):
    """A tokenizer made of ranked byte strings and a word pattern."""

    def __init__(self, ranks: Mapping[bytes, int], special_tokens: Mapping[str, int], pattern: str) -> None: ...
    def encode_ordinary(self, text: str) -> list[int]:
        """Treats the text of a special token as plain text."""

    @overload
    def encode_single_piece(self, piece: bytes) -> list[int]:
        """Merges any bytes as one word, without the pattern."""

    @overload
    def encode_single_piece(self, piece: str) -> list[int]: ...

class Grammar:
    @staticmethod
    def kbnf(text: str, eager: bool, start: str = "", max_whitespace: int = 0, strict: bool = False) -> Grammar: ...
    @staticmethod
    def gbnf(text: str, eager: bool, start: str = "", max_whitespace: int = 0, strict: bool = False) -> Grammar: ...
    @staticmethod
    def regex(text: str, eager: bool, start: str = "", max_whitespace: int = 0, strict: bool = False) -> Grammar: ...
    @staticmethod
    def json_schema(
        text: str, eager: bool, start: str = "", max_whitespace: int = 0, strict: bool = False
    ) -> Grammar: ...
    @property
    def warnings(self) -> list[str]: ...

class TokenIndex:
    def __init__(self, tokens: Sequence[bytes], special_tokens: Sequence[int], end_tokens: Sequence[int]) -> None: ...
    @staticmethod
    def of(tokenizer: Tokenizer, end_tokens: Sequence[int]) -> TokenIndex: ...

def tokens_of(tokenizer: Tokenizer) -> list[bytes]:
    """Each token's bytes."""

class Mask:
    @property
    def id(self) -> int: ...
    def allows(self, token: int) -> bool: ...
    def allowed_ids(self) -> list[int]: ...
    def apply(self, logits: object) -> None: ...
    def banned(self, width: int) -> bytearray:
        """A byte for each logit: 0 if its token is allowed, else 1."""

class Matcher:
    def __init__(self, grammar: Grammar, index: TokenIndex) -> None: ...
    def following(self, prompt: Sequence[int]) -> Matcher: ...
    def fork(self) -> Matcher: ...
    def accept(self, token: int) -> str: ...
    def accept_bytes(self, data: bytes) -> str: ...
    def mask(self) -> Mask: ...
    def is_finished(self) -> bool: ...
    def reset(self) -> None: ...

class Cancellation:
    def __init__(self) -> None: ...
    def request(self) -> None: ...

class Request:
    def __init__(
        self,
        options: str,
        grammar: Matcher | None,
        processor: Callable | None,
        on_text: Callable | None,
        cancellation: Cancellation,
    ) -> None: ...

def resolve(name: str | os.PathLike, revision: str, weights: bool, cancellation: Cancellation) -> pathlib.Path: ...

class Pipeline:
    def __init__(
        self, folder: str | os.PathLike, weights: str, adapter: str | os.PathLike, tokenizer: Tokenizer | None
    ) -> None: ...
    def config(self) -> dict[str, Any]: ...
    def has_tokenizer(self) -> bool: ...
    def tokenizer(self) -> Tokenizer: ...
    def matcher(self, grammar: Grammar) -> Matcher: ...
    def encode_history(self, history: Sequence[str], max_length: int) -> list[int]: ...
    def encode_chat(
        self,
        messages: str,
        add_generation_prompt: bool,
        variables: str,
        continue_final_message: bool,
        plain_content: bool,
    ) -> list[int]: ...
    def generate(
        self, prompts: Sequence[Sequence[int]], request: Request, batch_size: int
    ) -> list[
        list[tuple[str, list[int], list[float], float, str, bool, int | None, list[list[tuple[int, float]]]]]
    ]: ...
    def generate_next_token(self, ids: Sequence[int], options: str) -> int: ...

class Conversation:
    def __init__(
        self,
        pipeline: Pipeline,
        system: str | None,
        max_context_length: int | None,
        variables: str,
        plain_content: bool,
    ) -> None: ...
    def say(
        self, text: str, request: Request
    ) -> list[
        list[tuple[str, list[int], list[float], float, str, bool, int | None, list[list[tuple[int, float]]]]]
    ]: ...
    def messages(self) -> list[tuple[str, str]]: ...
    def clear(self) -> None: ...
    def fork(self) -> Conversation: ...
