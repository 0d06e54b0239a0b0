"""Conversations, and their prompts."""

import json
import threading
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from . import _native
from ._config import GenerationConfig
from ._grammar import Grammar
from ._native import Tokenizer
from ._requests import Completion, Processor, Requests, one_sequence
from ._threads import interruptible, streamed


class ChatTokenizer(Tokenizer):
    """A pipeline's tokenizer, which also knows the model's chat template."""

    def __init__(self, pipeline: _native.Pipeline) -> None:
        super().__init__(pipeline.tokenizer())
        self._pipeline = pipeline

    def encode_history(self, history: Sequence[str], max_length: int) -> list[int]:
        """The last `max_length` tokens of the prompt for turns that alternate from the user's to the user's."""
        return self._pipeline.encode_history(history, max_length)

    def encode_chat(
        self,
        messages: Sequence[Mapping[str, Any]],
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
        return self._pipeline.encode_chat(
            json_text(messages),
            add_generation_prompt,
            json_text(dict(variables or {})),
            continue_final_message,
            plain_content,
        )


class Chat:
    """A conversation, from `Pipeline.chat`. Each turn reads only the tokens that the cache does not hold yet.

    A turn that fails leaves it as it was. One that is interrupted, or whose stream is closed, stays as far as it got.
    A copy is a fork, which goes on by itself.
    """

    def __init__(self, requests: Requests, conversation: _native.Conversation) -> None:
        self._requests = requests
        self._conversation = conversation
        self._lock = threading.Lock()

    def say(
        self,
        text: str,
        config: GenerationConfig | None = None,
        *,
        grammar: Grammar | None = None,
        processor: Processor | None = None,
        **options: Any,
    ) -> Completion:
        request = self._requests(config, grammar, processor, one_sequence(options))
        return interruptible(lambda cancellation: self._reply(text, request(cancellation, None)))

    def stream(
        self,
        text: str,
        config: GenerationConfig | None = None,
        *,
        grammar: Grammar | None = None,
        processor: Processor | None = None,
        **options: Any,
    ) -> Generator[str, None, Completion]:
        request = self._requests(config, grammar, processor, one_sequence(options))
        return streamed(lambda *link: self._reply(text, request(*link)))

    @property
    def messages(self) -> list[dict[str, str]]:
        with self._alone() as conversation:
            return [{"role": role, "content": content} for role, content in conversation.messages()]

    def clear(self) -> None:
        with self._alone() as conversation:
            conversation.clear()

    def __copy__(self) -> "Chat":
        with self._alone() as conversation:
            return Chat(self._requests, conversation.fork())

    def __deepcopy__(self, memo: object) -> "Chat":
        return self.__copy__()

    def _reply(self, text: str, request: _native.Request) -> Completion:
        with self._alone() as conversation:
            return Completion(*conversation.say(text, request)[0][0])

    @contextmanager
    def _alone(self) -> Iterator[_native.Conversation]:
        # Waiting could last for ever: the other user may be this thread's own unfinished stream.
        if not self._lock.acquire(blocking=False):
            raise RuntimeError("the chat is in the middle of a reply: finish or close its stream first")
        try:
            yield self._conversation
        finally:
            self._lock.release()


def json_text(value: object) -> str:
    return json.dumps(value, allow_nan=False)
