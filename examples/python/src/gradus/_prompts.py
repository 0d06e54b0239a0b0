"""From texts, ids and messages to a prompt's ids."""

import inspect
import operator
import traceback
import warnings
from collections.abc import Iterable, Mapping, Sequence
from itertools import takewhile
from typing import Any, TypeGuard

from . import _native
from ._config import GenerationConfig
from ._options import json_text
from ._speaker import Speaker
from ._tokenizer import Message
from ._tools import description_of

Prompt = str | Iterable[int] | Sequence[Message]


class Prompter:
    """Encodes the prompts of one call, by its `MessageOptions`."""

    def __init__(self, speaker: Speaker, options: Mapping[str, Any], schema: str | None = None) -> None:
        self._speaker, self._options = speaker, options
        tools = options.get("tools")
        self.rules = _rules_of(speaker, options, schema)
        """None unless replies are split into reasoning, content and calls."""
        self.functions = {tool.__name__: tool for tool in tools or () if callable(tool)}
        self.begun: str | None = options.get("answer_start") or None
        self.continues: bool = options.get("continue_final_message", False)
        if self.begun and self.continues:
            raise ValueError("answer_start: does not go with continue_final_message")
        self._how = _native.ChatOptions(
            True,
            json_text(options.get("variables", {})),
            self.continues or self.begun is not None,
            options.get("plain_content", tools is not None),
        )

    def encode(self, prompt: Prompt) -> list[int]:
        if isinstance(prompt, bytes | Mapping) or not isinstance(prompt, Iterable):
            raise TypeError(f"a prompt is a text, token ids or a list of messages, not {type(prompt).__name__}")
        if _is_messages(prompt):
            return self.encode_messages(prompt)
        if self._options:
            raise ValueError(f"{next(iter(self._options))}: needs a list of messages as the prompt")
        ids = self._speaker.tokenizer.encode(prompt) if isinstance(prompt, str) else token_ids(prompt)
        if not ids:
            raise ValueError("the prompt has no tokens")
        return ids

    def encode_messages(self, messages: Sequence[Message]) -> list[int]:
        if self.begun:
            messages = [*messages, {"role": "assistant", "content": self.begun}]
        if self.rules:
            return self.rules.encode_chat(json_text(list(messages)), self._how)
        words = self._speaker.tokenizer
        return words._template.encode(words._compiled, json_text(list(messages)), self._how)


def _rules_of(speaker: Speaker, options: Mapping[str, Any], schema: str | None) -> _native.ReplyRules | None:
    tools, choice = options.get("tools"), options.get("tool_choice", "auto")
    if isinstance(tools, Mapping) or callable(tools):
        raise TypeError("tools: takes a list of tools, not one")
    if not isinstance(choice, str):
        raise TypeError(f"tool_choice: must be 'auto', 'required', 'none' or a name, not {type(choice).__name__}")
    for name in ("tool_choice", "parallel_tool_calls"):
        if tools is None and name in options:
            raise ValueError(f"{name}: has no effect without tools")
    if tools is None and not options.get("split_reasoning") and "thinking_budget" not in options:
        return None
    return _native.ReplyRules(
        speaker.reply_preparer,
        json_text([description_of(tool) for tool in tools or ()]),
        may_call=choice != "none",
        must_call=choice != "auto",
        tool_name=None if choice in ("auto", "required", "none") else choice,
        parallel_tool_calls=options.get("parallel_tool_calls", True),
        schema=schema or "null",
        thinking_budget=options.get("thinking_budget"),
    )


def _is_messages(prompt: object) -> TypeGuard[Sequence[Message]]:
    return isinstance(prompt, Sequence) and len(prompt) > 0 and isinstance(prompt[0], Mapping)


def token_ids(ids: Iterable[Any]) -> list[int]:
    if isinstance(ids, str | bytes):
        raise TypeError(f"expected token ids, not {type(ids).__name__}")
    result = [operator.index(each) for each in ids]
    for each in result:
        if not 0 <= each < 2**31:
            raise ValueError(f"{each} is not a token id")
    return result


def cut_to_context(ids: list[int], config: GenerationConfig | None) -> list[int]:
    if config is None:
        return ids
    if config.max_context_length <= 0:
        raise ValueError(f"max_context_length: {config.max_context_length} is not positive")
    if len(ids) > config.max_context_length:
        _warn_caller(
            f"a prompt of {len(ids)} tokens is cut to its last {config.max_context_length}: "
            "raise the GenerationConfig's max_context_length, or give options as keywords with no config"
        )
    return ids[-config.max_context_length :]


def _warn_caller(message: str) -> None:
    """At the first line outside this package. Python shows a warning once for each line."""
    frames = (frame for frame, _ in traceback.walk_stack(inspect.currentframe()))
    own = list(takewhile(lambda frame: frame.f_globals.get("__package__") == __package__, frames))
    warnings.warn(message, stacklevel=len(own) + 1)
