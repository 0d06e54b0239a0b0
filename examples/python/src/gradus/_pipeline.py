"""Text in, text out."""

import functools
from collections.abc import Generator, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from typing_extensions import Unpack

from . import _native
from ._backends import Backends, Status
from ._batches import each_result
from ._chat import Chat
from ._config import GenerationConfig, ModelConfig
from ._folders import Location, certificate_file, lasting_source, resolve
from ._grammar import Grammar
from ._history import History
from ._jobs import AsyncStream, Job, awaited, completed, streamed
from ._options import CallOptions, GenerationOptions, ScoreOptions, Tool, given, laid_over, options_text
from ._prompts import Prompt, Prompter, token_ids
from ._requests import Processor, Request, one_sequence
from ._results import Completion, Parsed, Score
from ._speaker import Speaker
from ._state import State
from ._threads import interruptible
from ._tokenizer import ChatTokenizer, Message, Tokenizer


class Model:
    """A pipeline's model, which knows only token ids."""

    def __init__(self, speaker: Speaker, config: ModelConfig) -> None:
        self._speaker = speaker
        self.config = config

    def generate_next_token(
        self, ids: Iterable[int], config: GenerationConfig | None = None, **options: Unpack[GenerationOptions]
    ) -> int:
        """The token that follows `ids`. It reads only those past what they share with the last call's."""
        text = options_text(laid_over(options, config, self._speaker.threads))
        return self._speaker.native.generate_next_token(token_ids(ids), text)

    def __repr__(self) -> str:
        return f"<gradus.Model {self.config.model_type}, {self.config.num_hidden_layers} layers>"


class Pipeline:
    """A model with its tokenizer, from a folder or a name on the Hugging Face Hub.

    Calls from any threads and tasks share one running batch of up to `max_batch` prompts, and what those have in
    common is read once. Their keys and values take at most `max_cache_bytes`: by default, half of the memory. A
    `stream`, and a call with a `processor`, runs outside that batch.

    Every call that generates takes the same arguments after its prompt: a `config`, a `grammar` that the text must
    follow, a `processor`, and the keywords of `CallOptions`, which are laid over the config.

    Its pickle holds these arguments, and not the weights.
    """

    def __init__(
        self,
        model: Location,
        tokenizer: Tokenizer | Location | None = None,
        *,
        weights: str = "stored",
        revision: str = "main",
        adapter: Location | None = None,
        activations: str = "f32",
        threads: int = 0,
        max_batch: int = 64,
        max_cache_bytes: int | None = None,
    ) -> None:
        if max_batch <= 0 or (max_cache_bytes is not None and max_cache_bytes <= 0):
            raise ValueError(f"{'max_batch' if max_batch <= 0 else 'max_cache_bytes'}: must be positive")
        if threads < 0:
            raise ValueError(f"threads: {threads} is negative")
        words = tokenizer if tokenizer is None or isinstance(tokenizer, Tokenizer) else Tokenizer.load(tokenizer)
        folder = resolve(model, revision=revision).absolute()
        merged = "" if adapter is None else resolve(adapter)
        own = words._compiled if words else None
        native = interruptible(
            lambda stop: _native.Pipeline.load(folder, weights, activations, merged, own, certificate_file(), stop)
        )
        self._speaker = Speaker(native, folder, words, Backends(native, max_batch, max_cache_bytes), threads)

        found = self._speaker.words
        start, end = (found.find(f"<|im_{edge}|>") if found else None for edge in ("start", "end"))
        self.config = ModelConfig(dtype=weights, im_start_id=start, im_end_id=end, **native.config())
        self.model = Model(self._speaker, self.config)
        self._adapter = None if adapter is None else lasting_source(adapter, Path(merged))
        self._arguments: dict[str, Any] = {
            **lasting_source(model, folder),
            "tokenizer": words,
            "weights": weights,
            "activations": activations,
            "threads": threads,
            "max_batch": max_batch,
            "max_cache_bytes": max_cache_bytes,
        }

    @property
    def tokenizer(self) -> ChatTokenizer:
        """Raises FileNotFoundError for a folder that has none, which works with token ids alone."""
        return self._speaker.tokenizer

    def generate(
        self,
        prompt: Prompt,
        config: GenerationConfig | None = None,
        *,
        grammar: Grammar | type[Parsed] | None = None,
        processor: Processor | None = None,
        **options: Unpack[CallOptions],
    ) -> Completion[Parsed]:
        """What follows a text or token ids, or the reply to a list of messages."""
        return completed(self._job(prompt, config, grammar, processor, options))

    def stream(
        self,
        prompt: Prompt,
        config: GenerationConfig | None = None,
        *,
        grammar: Grammar | type[Parsed] | None = None,
        processor: Processor | None = None,
        **options: Unpack[CallOptions],
    ) -> Generator[str, None, Completion[Parsed]]:
        """The text, in pieces of whole characters. It generates only as far as it is read, and closing it ends that."""
        return streamed(self._job(prompt, config, grammar, processor, options, in_step=True))

    async def agenerate(
        self,
        prompt: Prompt,
        config: GenerationConfig | None = None,
        *,
        grammar: Grammar | type[Parsed] | None = None,
        processor: Processor | None = None,
        **options: Unpack[CallOptions],
    ) -> Completion[Parsed]:
        """`generate` for asyncio. Cancelling its task ends the generation."""
        return await awaited(self._job(prompt, config, grammar, processor, options))

    def astream(
        self,
        prompt: Prompt,
        config: GenerationConfig | None = None,
        *,
        grammar: Grammar | type[Parsed] | None = None,
        processor: Processor | None = None,
        **options: Unpack[CallOptions],
    ) -> AsyncStream[Parsed]:
        """`stream` for asyncio."""
        return AsyncStream(self._job(prompt, config, grammar, processor, options))

    def generate_batch(
        self,
        prompts: Iterable[Prompt],
        config: GenerationConfig | None = None,
        *,
        grammar: Grammar | type[Parsed] | None = None,
        processor: Processor | None = None,
        batch_size: int = 32,
        progress: bool | None = None,
        **options: Unpack[CallOptions],
    ) -> list[list[Completion[Parsed]]]:
        """For each prompt, its `num_return_sequences` sequences: what it would get alone with their `seed`.

        At most `batch_size` samples or beams run together, or else those of one prompt. By default, `progress` is
        shown on a terminal once the call has taken two seconds. After `cancel`, no further prompt is taken.
        """
        return list(self._batch(prompts, config, grammar, processor, batch_size, progress, options))

    def generate_each(
        self,
        prompts: Iterable[Prompt],
        config: GenerationConfig | None = None,
        *,
        grammar: Grammar | type[Parsed] | None = None,
        processor: Processor | None = None,
        batch_size: int = 32,
        progress: bool | None = None,
        **options: Unpack[CallOptions],
    ) -> Generator[list[Completion[Parsed]], None, None]:
        """`generate_batch` in bounded memory: it takes prompts as it needs them, and gives the results in order."""
        return self._batch(prompts, config, grammar, processor, batch_size, progress, options)

    def score(
        self, prompt: Prompt, continuations: Iterable[str | Iterable[int]], **options: Unpack[ScoreOptions]
    ) -> list[Score]:
        """How likely the model finds each continuation after the prompt, which is read once."""
        if isinstance(continuations, str):
            raise TypeError("score: takes a list of continuations, not one")
        context = Prompter(self._speaker, {}).encode(prompt)
        rows = [self._continuation(prompt, context, each) for each in continuations]
        text = options_text(laid_over(options, None, self._speaker.threads))
        scores = self._speaker.native.score(context, rows, text)
        return [
            Score(ids=ids, logprobs=logprobs, perplexity=perplexity, top_logprobs=top)
            for ids, (logprobs, perplexity, top) in zip(rows, scores, strict=True)
        ]

    def start(self, prompt: Prompt) -> State:
        """Reads a prompt, for a decoding loop of your own."""
        speaker, ids = self._speaker, Prompter(self._speaker, {}).encode(prompt)
        return State(interruptible(functools.partial(_native.State, speaker.native, ids, speaker.threads)), self.config)

    def chat(
        self,
        system: str | None = None,
        *,
        max_context_length: int | None = None,
        variables: Mapping[str, Any] | None = None,
        plain_content: bool | None = None,
        messages: Sequence[Message] = (),
        tools: Sequence[Tool] | None = None,
        parallel_tool_calls: bool | None = None,
        split_reasoning: bool | None = None,
        thinking_budget: int | None = None,
    ) -> Chat:
        """A conversation that goes on from `messages`. The other keywords are as in `CallOptions`, for every turn.

        When its prompt would pass `max_context_length`, the oldest turns are left out, whole.
        """
        options = given(
            {
                "variables": None if variables is None else dict(variables),
                "plain_content": plain_content,
                "tools": tools,
                "parallel_tool_calls": parallel_tool_calls,
                "split_reasoning": split_reasoning,
                "thinking_budget": thinking_budget,
            }
        )
        # A missing template or a bad tool should fail here, and not at the first turn.
        _ = self.tokenizer._template, Prompter(self._speaker, options)
        return Chat(self._speaker, History(system).followed_by(messages), max_context_length, options)

    def status(self) -> Status:
        """What the shared batch holds now."""
        return self._speaker.backends.status()

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in ("_speaker", "model")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        source = self._adapter
        adapter = None if source is None else resolve(source["model"], revision=source.get("revision", "main"))
        Pipeline.__init__(self, adapter=adapter, **self._arguments)
        self._adapter = source

    def __copy__(self) -> "Pipeline":
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        return twin

    def __deepcopy__(self, memo: object) -> "Pipeline":
        return self.__copy__()

    def __repr__(self) -> str:
        return f"<gradus.Pipeline {self._arguments['model']!r}, {self.config.model_type}, {self.config.dtype}>"

    def _job(
        self,
        prompt: Prompt,
        config: GenerationConfig | None,
        grammar: object,
        processor: Processor | None,
        options: Mapping[str, Any],
        in_step: bool = False,
    ) -> Job:
        request = Request(self._speaker, config, grammar, processor, one_sequence(options))
        first_call = len(prompt) if isinstance(prompt, Sequence) else 0
        return Job(request.work(request.encode(prompt), in_step=in_step, first_call=first_call))

    def _batch(
        self,
        prompts: Iterable[Prompt],
        config: GenerationConfig | None,
        grammar: object,
        processor: Processor | None,
        batch_size: int,
        progress: bool | None,
        options: Mapping[str, Any],
    ) -> Generator[list[Completion[Any]], None, None]:
        if batch_size <= 0:
            raise ValueError(f"batch_size: {batch_size} is not positive")
        if isinstance(prompts, str):
            raise TypeError("prompts: must be a list of prompts, not one")
        return each_result(Request(self._speaker, config, grammar, processor, options), prompts, batch_size, progress)

    def _continuation(self, prompt: Prompt, context: list[int], continuation: str | Iterable[int]) -> list[int]:
        """A text gets the tokens that it has after the prompt's text, since some tokenizers mark a text's start."""
        if not isinstance(continuation, str):
            return token_ids(continuation)
        if isinstance(prompt, str) and not self.config.is_encoder_decoder:
            joined = self.tokenizer.encode(prompt + continuation)
            if joined[: len(context)] == context:
                return joined[len(context) :]
        return self.tokenizer.encode(continuation, add_special_tokens=False)
