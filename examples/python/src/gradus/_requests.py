"""From a call's Python arguments to the library's, and from its result back."""

import json
from array import array
from collections.abc import Callable, Mapping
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
        self.speaker, self._config, self.processor = speaker, config, processor
        rest = given(keywords)
        for_messages = {name: rest.pop(name) for name in MessageOptions.__annotations__ if name in rest}
        draft, self.cancel = rest.pop("draft", None), rest.pop("cancel", Cancellation())
        if not isinstance(self.cancel, Cancellation):
            raise TypeError(f"cancel: must be a gradus.Cancellation, not {type(self.cancel).__name__}")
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

    def backend(self) -> _native.Backend | None:
        """A processor runs outside the shared batch, where it could hold up other calls, or wait for them."""
        return self.speaker.backends.shared(self._threads) if self.processor is None else None

    def work(
        self, ids: list[int], *, in_step: bool = False, first_call: int = 0, cache: _native.ChatCache | None = None
    ) -> Work:
        """For one sequence. With `in_step` it waits whenever `on_text` does, and so runs outside the shared batch."""

        def run(cancellation: _native.Cancellation, on_text: OnText | None) -> Completion[Any]:
            backend = None if in_step else self.backend()
            (sequences,) = self.complete(
                backend, [ids], self.options, cancellation, on_text, first_call=first_call, cache=cache
            )
            if not sequences:
                raise ValueError("there is no sequence: no beam had a possible token")
            return sequences[0]

        return run

    def complete(
        self,
        backend: _native.Backend | None,
        prompts: list[list[int]],
        options: Mapping[str, Any],
        cancellation: _native.Cancellation,
        on_text: OnText | None = None,
        *,
        first_call: int = 0,
        place: int | None = None,
        cache: _native.ChatCache | None = None,
    ) -> list[list[Completion[Any]]]:
        """Several prompts run as one batch, which takes no backend. `cache` serves only without one.

        A failure names the prompts' `place` among all. Tool calls are numbered from `first_call`.
        """
        editor = None if self.processor is None else _Editor(self.processor)
        try:
            results, counts = self._compiled.complete(
                backend, cache, prompts, options_text(options), editor, on_text, cancellation, self.cancel._source
            )
        except Exception as error:
            failure = editor.error if editor and editor.error else at_place(error, place, len(prompts))
        else:
            completions = []
            for ids, sequences in zip(prompts, results, strict=True):
                if len(prompts) > 1:
                    counts |= {"tokens_in": len(ids), "tokens_out": sum(len(fields["ids"]) for fields in sequences)}
                completions.append([self._completion(fields, Statistics(**counts), first_call) for fields in sequences])
            return completions
        raise failure

    def _completion(self, fields: dict[str, Any], statistics: Statistics, first_call: int) -> Completion[Any]:
        # Mistral's templates need ids of nine characters.
        calls = [
            ToolCall(
                id=f"call{number % 100_000:05}",
                name=name,
                arguments=json.loads(arguments),
                function=self.prompter.functions.get(name),
            )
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


def at_place(error: Exception, first: int | None, count: int = 1) -> Exception:
    if first is not None and len(error.args) == 1:
        place = first if count == 1 else f"{first}:{first + count}"
        error.args = (f"prompts[{place}]: {error}",)
    return error


def _draft_model(draft: object) -> _native.Pipeline | None:
    if draft is None or draft == "lookup":
        return None
    if not isinstance(speaker := getattr(draft, "_speaker", None), Speaker):
        raise TypeError(f"draft: must be a gradus.Pipeline or 'lookup', not {draft!r}")
    return speaker.native


class _Editor:
    """Gives a processor its scores, and keeps what it raises: the library is to see an ordinary failure."""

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
