"""What all the calls of one pipeline share."""

import functools
import threading
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

from . import _native
from ._backends import Backends
from ._classes import is_class
from ._grammar import Grammar
from ._tokenizer import ChatTokenizer, Tokenizer


class Speaker:
    def __init__(
        self, native: _native.Pipeline, folder: Path, words: Tokenizer | None, backends: Backends, threads: int
    ) -> None:
        self.native, self.backends, self.threads = native, backends, threads
        self._folder = native.text_folder() or folder
        if words is None and native.has_tokenizer():
            words = Tokenizer._read_from(self._folder, native.tokenizer())
        self.words = None if words is None else ChatTokenizer(words, self._folder)
        self._matchers: WeakKeyDictionary[Grammar, _native.Matcher] = WeakKeyDictionary()
        self._lock = threading.Lock()

    @property
    def tokenizer(self) -> ChatTokenizer:
        if self.words is None:
            raise FileNotFoundError(f"{self._folder}: there is no tokenizer.json, so give token ids")
        return self.words

    @functools.cached_property
    def reply_preparer(self) -> _native.ReplyPreparer:
        return _native.ReplyPreparer(self.native)

    def matcher(self, grammar: Grammar) -> _native.Matcher:
        """Kept for as long as the grammar is, with the masks that it has worked out."""
        with self._lock:
            if grammar not in self._matchers:
                self._matchers[grammar] = self.native.matcher(grammar._compiled)
            return self._matchers[grammar]


def grammar_of(given: Any) -> Grammar:
    if is_class(given):
        return _grammar_of_class(given)
    if not isinstance(given, Grammar):
        raise TypeError(f"grammar: must be a class or a gradus.Grammar, not {type(given).__name__}")
    return given


_grammar_of_class = functools.lru_cache(maxsize=64)(Grammar.json_schema)
