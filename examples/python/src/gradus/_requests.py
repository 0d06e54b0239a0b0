"""From a call's Python arguments to the library's, and from its result back."""

import json
from array import array
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from . import _native
from ._config import GenerationConfig
from ._jobs import OnText, Work
from ._options import MessageOptions, given, laid_over, options_text
from ._prompts import Prompt, Prompter, cut_to_context
from ._results import Completion, Statistics
from ._speaker import Speaker, grammar_of
from ._threads import Cancellation
from ._tools import ToolCall

Processor = Callable[[list[int], "memoryview[float]"], Any]
"""Gets a row's tokens so far and the next token's float32 scores. It edits them in place, or returns new ones."""


class Request:
    """All of a call but its prompts. Making one checks the arguments."""

    def __init__(
        self,
        speaker: Speaker,
        config: GenerationConfig | None,
        grammar: object,
        processor: Processor | None,
        keywords: Mapping[str, Any],
    ) -> None:
        self.speaker, self._config, self._processor = speaker, config, processor
        rest = given(keywords)
        for_messages = {name: rest.pop(name) for name in MessageOptions.__annotations__ if name in rest}
        draft, self._cancel = rest.pop("draft", None), rest.pop("cancel", Cancellation())
        if not isinstance(self._cancel, Cancellation):
            raise TypeError(f"cancel: must be a gradus.Cancellation, not {type(self._cancel).__name__}")
        self.options = laid_over(rest, config, speaker.threads)
        settled = _native.settled(speaker.native, options_text(self.options))
        self.rows, self._threads, self.max_time, self.max_new_tokens, self.max_length = settled

        language = None if grammar is None else grammar_of(grammar)
        self._kind = language._kind if language else None
        schema = language._as_reply_schema() if language else None
        self.prompter = Prompter(speaker, for_messages, schema)
        rules = self.prompter.rules
        matcher = None if language is None or (rules and schema) else speaker.matcher(language)
        self._compiled = _native.Request(speaker.native, matcher, rules, _draft_model(draft), draft == "lookup")

    def encode(self, prompt: Prompt) -> list[int]:
        return cut_to_context(self.prompter.encode(prompt), self._config)

    def backend(self) -> AbstractContextManager[_native.Backend]:
        backends = self.speaker.backends
        return nullcontext(backends.shared(self._threads)) if self._processor is None else backends.own(self._threads)

    def work(self, ids: list[int], *, in_step: bool = False, first_call: int = 0) -> Work:
        """For one sequence. With `in_step`, a processor runs only once the text before it was taken."""

        def run(cancellation: _native.Cancellation, on_text: OnText | None) -> Completion[Any]:
            with nullcontext() if in_step and self._processor is not None else self.backend() as backend:
                sequences = self.complete(backend, ids, self.options, cancellation, on_text, first_call=first_call)
            if not sequences:
                raise ValueError("there is no sequence: no beam had a possible token")
            return sequences[0]

        return run

    def complete(
        self,
        backend: _native.Backend | None,
        ids: list[int],
        options: Mapping[str, Any],
        cancellation: _native.Cancellation,
        on_text: OnText | None = None,
        *,
        first_call: int = 0,
        place: int | None = None,
    ) -> list[Completion[Any]]:
        """A failure names the prompt's `place` in its batch. Tool calls are numbered from `first_call`."""
        editor = None if self._processor is None else _Editor(self._processor)
        try:
            sequences, statistics = self._compiled.complete(
                backend, ids, options_text(options), editor, on_text, cancellation, self._cancel._source
            )
        except Exception as error:
            failure = editor.error if editor and editor.error else at_place(error, place)
        else:
            return [self._completion(fields, Statistics(**statistics), first_call) for fields in sequences]
        raise failure

    def _completion(self, fields: dict[str, Any], statistics: Statistics, first_call: int) -> Completion[Any]:
        # Mistral's templates need ids of nine characters.
        calls = [
            ToolCall(f"call{number % 100_000:05}", name, json.loads(arguments), self.prompter.functions.get(name))
            for number, (name, arguments) in enumerate(fields.pop("tool_calls"), first_call)
        ]
        completion: Completion[Any] = Completion(**fields, tool_calls=calls, statistics=statistics)
        if self._kind is not None:
            object.__setattr__(completion, "_kind", self._kind)
        return completion


def one_sequence(options: Mapping[str, Any]) -> dict[str, Any]:
    if options.get("num_return_sequences") not in (None, 1):
        raise ValueError("num_return_sequences: must be 1 here; generate_batch gives more than one sequence")
    return {**options, "num_return_sequences": 1}


def at_place(error: Exception, place: int | None) -> Exception:
    if place is not None and len(error.args) == 1:
        error.args = (f"prompts[{place}]: {error}",)
    return error


def _draft_model(draft: object) -> _native.Pipeline | None:
    if draft is None or draft == "lookup":
        return None
    if not isinstance(speaker := getattr(draft, "_speaker", None), Speaker):
        raise TypeError(f"draft: must be a gradus.Pipeline or 'lookup', not {draft!r}")
    return speaker.native


class _Editor:
    """Gives a processor its scores, and keeps what it raises: a backend would pass on only the message."""

    def __init__(self, processor: Processor) -> None:
        self._processor = processor
        self.error: BaseException | None = None

    def __call__(self, ids: list[int], data: bytearray) -> None:
        try:
            scores = memoryview(data).cast("f")
            result = self._processor(ids, scores)
            if result is None or result is scores:
                return
            values = array("f", result.tolist() if hasattr(result, "tolist") else result)
            if len(values) != len(scores):
                raise ValueError(f"processor: it was given {len(scores)} scores, but returned {len(values)}")
            data[:] = values
        except BaseException as error:
            self.error = error
            raise RuntimeError("the processor failed") from None
