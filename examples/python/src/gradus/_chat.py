"""Conversations."""

import copy
import math
import threading
from collections.abc import Generator, Mapping, Sequence
from typing import Any

from typing_extensions import Unpack

from . import _native
from ._config import GenerationConfig
from ._grammar import Grammar
from ._history import History
from ._jobs import AsyncStream, Job, awaited, completed, streamed
from ._options import CallOptions, given
from ._requests import Processor, Request, one_sequence
from ._results import Completion, Parsed
from ._speaker import Speaker
from ._tokenizer import Message
from ._tools import ToolCall


class Chat:
    """A conversation, from `Pipeline.chat`. Each turn reads only the tokens that the cache does not hold yet.

    A turn that fails leaves it as it was. One that is interrupted, or whose stream is closed, stays as far as it got.
    A copy is a fork, which goes on by itself.
    """

    def __init__(self, speaker: Speaker, history: History, limit: int | None, options: Mapping[str, Any]) -> None:
        self._speaker, self._history, self._limit, self._options = speaker, history, limit, options
        self._busy = threading.Lock()
        self._cache = _native.ChatCache(speaker.native)

    def say(
        self,
        text: str | Sequence[Message],
        config: GenerationConfig | None = None,
        *,
        grammar: Grammar | type[Parsed] | None = None,
        processor: Processor | None = None,
        **options: Unpack[CallOptions],
    ) -> Completion[Parsed]:
        """Adds the user's text, or any list of messages, and then the model's reply. `[]` answers what is there."""
        return completed(_Turn(self, text, config, grammar, processor, options))

    def stream(
        self,
        text: str | Sequence[Message],
        config: GenerationConfig | None = None,
        *,
        grammar: Grammar | type[Parsed] | None = None,
        processor: Processor | None = None,
        **options: Unpack[CallOptions],
    ) -> Generator[str, None, Completion[Parsed]]:
        """`say`, with the reply in pieces. It generates only as far as it is read."""
        return streamed(_Turn(self, text, config, grammar, processor, options, in_step=True))

    async def asay(
        self,
        text: str | Sequence[Message],
        config: GenerationConfig | None = None,
        *,
        grammar: Grammar | type[Parsed] | None = None,
        processor: Processor | None = None,
        **options: Unpack[CallOptions],
    ) -> Completion[Parsed]:
        """`say` for asyncio."""
        return await awaited(_Turn(self, text, config, grammar, processor, options))

    def astream(
        self,
        text: str | Sequence[Message],
        config: GenerationConfig | None = None,
        *,
        grammar: Grammar | type[Parsed] | None = None,
        processor: Processor | None = None,
        **options: Unpack[CallOptions],
    ) -> AsyncStream[Parsed]:
        """`stream` for asyncio."""
        return AsyncStream(_Turn(self, text, config, grammar, processor, options))

    def give_results(
        self,
        results: Sequence[object],
        config: GenerationConfig | None = None,
        *,
        grammar: Grammar | type[Parsed] | None = None,
        processor: Processor | None = None,
        **options: Unpack[CallOptions],
    ) -> Completion[Parsed]:
        """Answers the tool calls of the last reply, each with one result, and gives the next reply."""
        if isinstance(results, str | Mapping):
            raise TypeError("give_results: takes a list with one result for each call")
        calls = (self._history.messages or [{}])[-1].get("tool_calls") or []
        if not calls or len(calls) != len(results):
            raise ValueError(f"give_results: there are {len(results)} results for the last reply's {len(calls)} calls")
        asked = [ToolCall(id=call.get("id"), name=call["function"]["name"], arguments={}) for call in calls]
        messages = [call.message(result) for call, result in zip(asked, results, strict=True)]
        return completed(_Turn(self, messages, config, grammar, processor, options))

    @property
    def messages(self) -> list[dict[str, Any]]:
        """Every message so far, with those that no longer fit the prompt. `Pipeline.chat` goes on from such a list."""
        return copy.deepcopy(list(self._history.messages))

    def clear(self) -> None:
        """Forgets `messages`."""
        self._claim()
        self._history, self._cache = History(self._history.system), _native.ChatCache(self._speaker.native)
        self._busy.release()

    def __copy__(self) -> "Chat":
        return Chat(self._speaker, self._history, self._limit, self._options)

    def __deepcopy__(self, memo: object) -> "Chat":
        return self.__copy__()

    def __repr__(self) -> str:
        return f"<gradus.Chat of {len(self._history.messages)} messages>"

    def _claim(self) -> None:
        # Waiting could last for ever: the other user may be this thread's own unfinished stream.
        if not self._busy.acquire(blocking=False):
            raise RuntimeError("the chat is in the middle of a reply: finish or close its stream first")


class _Turn(Job):
    """The chat is this turn's alone for as long as its `with` block lasts."""

    def __init__(
        self,
        chat: Chat,
        text: str | Sequence[Message],
        config: GenerationConfig | None,
        grammar: object,
        processor: Processor | None,
        options: Mapping[str, Any],
        in_step: bool = False,
    ) -> None:
        self._chat, self._in_step = chat, in_step
        self._added = [{"role": "user", "content": text}] if isinstance(text, str) else text
        keywords = one_sequence({**chat._options, **given(options)})
        self._request = Request(chat._speaker, config, grammar, processor, keywords)
        self.pieces: list[str] = []

    def __enter__(self) -> None:
        self._chat._claim()
        try:
            history = self._chat._history.followed_by(self._added)
            self._asked, ids = history.within(self._prompt_limit(), self._request.prompter.encode_messages)
            # Each call gets a message of its own, so these numbers never recur.
            self.work = self._request.work(
                ids, in_step=self._in_step, first_call=len(history.messages), cache=self._chat._cache
            )
        except BaseException:
            self._chat._busy.release()
            raise

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        try:
            if not isinstance(error, Exception):
                reply, prompter = self.completion or "".join(self.pieces), self._request.prompter
                self._chat._history = self._asked.answered(reply, prompter.begun, prompter.continues)
        finally:
            self._chat._busy.release()

    def _prompt_limit(self) -> float:
        """By default, the model's positions less the room for a reply, up to half of them."""
        if self._chat._limit is not None:
            return self._chat._limit
        request = self._request
        positions: int | None = request.speaker.native.config()["max_length"]
        if request.max_new_tokens is None and request.max_length is not None:
            return min(positions or math.inf, request.max_length - 1)
        room = 128 if request.max_new_tokens is None else request.max_new_tokens
        return math.inf if positions is None else positions - min(room, positions // 2)
