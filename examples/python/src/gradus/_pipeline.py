"""Text in, text out."""

from collections.abc import Generator, Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from . import _native
from ._chat import Chat, ChatTokenizer, json_text
from ._config import GenerationConfig, ModelConfig, options_text
from ._grammar import Grammar
from ._native import Tokenizer
from ._requests import Completion, Processor, Requests, one_sequence, token_ids
from ._threads import interruptible, streamed

Location = str | PathLike[str]
Prompt = str | Iterable[int]


def resolve(name: Location, *, revision: str = "main", fetch_weights: bool = True) -> Path:
    """A folder as it is, or else that of a model on the Hugging Face Hub, after any download."""
    return interruptible(lambda cancellation: _native.resolve(name, revision, fetch_weights, cancellation))


class Model:
    def __init__(self, pipeline: _native.Pipeline, config: ModelConfig) -> None:
        self._pipeline = pipeline
        self.config = config

    def generate_next_token(self, ids: Iterable[int], config: GenerationConfig | None = None, **options: Any) -> int:
        """The token that follows `ids`. It reads only those past what they share with the last call's."""
        return self._pipeline.generate_next_token(token_ids(ids, None), options_text(config, options))


class Pipeline:
    """A model with its tokenizer, from a folder or a name on the Hugging Face Hub. Threads may share one.

    Every call that generates takes the same arguments after its prompt: a `config`, a `grammar` that the text must
    follow, a `processor`, and options under transformers' names, which are laid over the config.
    """

    def __init__(
        self,
        model: Location,
        tokenizer: Tokenizer | Location | None = None,
        *,
        weights: str = "stored",
        revision: str = "main",
        adapter: Location | None = None,
    ) -> None:
        words = tokenizer if tokenizer is None or isinstance(tokenizer, Tokenizer) else Tokenizer.load(tokenizer)
        merged = "" if adapter is None else resolve(adapter)
        self._native = _native.Pipeline(resolve(model, revision=revision), weights, merged, words)
        self._tokenizer = ChatTokenizer(self._native) if self._native.has_tokenizer() else None
        self._requests = Requests(self._native)
        start, end = (self._tokenizer.find(f"<|im_{edge}|>") if self._tokenizer else None for edge in ("start", "end"))
        self.config = ModelConfig(dtype=weights, im_start_id=start, im_end_id=end, **self._native.config())
        self.model = Model(self._native, self.config)

    @property
    def tokenizer(self) -> ChatTokenizer:
        """Raises FileNotFoundError for a folder that has none, which works with token ids alone."""
        return self._tokenizer or ChatTokenizer(self._native)

    def generate(
        self,
        prompt: Prompt,
        config: GenerationConfig | None = None,
        *,
        grammar: Grammar | None = None,
        processor: Processor | None = None,
        **options: Any,
    ) -> Completion:
        batch = self.generate_batch([prompt], config, grammar=grammar, processor=processor, **one_sequence(options))
        return batch[0][0]

    def generate_batch(
        self,
        prompts: Iterable[Prompt],
        config: GenerationConfig | None = None,
        *,
        grammar: Grammar | None = None,
        processor: Processor | None = None,
        batch_size: int = 32,
        **options: Any,
    ) -> list[list[Completion]]:
        """For each prompt, its `num_return_sequences` sequences: what it would get alone with their `seed`.

        At most `batch_size` samples or beams run together, or else those of one prompt.
        """
        if batch_size <= 0:
            raise ValueError(f"batch_size: {batch_size} is not positive")
        if isinstance(prompts, str):
            raise TypeError("generate_batch: takes a list of prompts, not one")
        request = self._requests(config, grammar, processor, options)
        ids = [self._ids(prompt, config) for prompt in prompts]
        results = interruptible(
            lambda cancellation: self._native.generate(ids, request(cancellation, None), batch_size)
        )
        return [[Completion(*fields) for fields in sequences] for sequences in results]

    def stream(
        self,
        prompt: Prompt,
        config: GenerationConfig | None = None,
        *,
        grammar: Grammar | None = None,
        processor: Processor | None = None,
        **options: Any,
    ) -> Generator[str, None, Completion]:
        """The text, in pieces of whole characters. Closing the iterator ends the generation."""
        request = self._requests(config, grammar, processor, one_sequence(options))
        ids = self._ids(prompt, config)
        return streamed(lambda *link: Completion(*self._native.generate([ids], request(*link), 1)[0][0]))

    def chat(
        self,
        system: str | None = None,
        *,
        max_context_length: int | None = None,
        variables: Mapping[str, Any] | None = None,
        plain_content: bool = False,
    ) -> Chat:
        """A new conversation. When its prompt would pass `max_context_length`, the oldest turns are left out, whole."""
        conversation = _native.Conversation(
            self._native, system, max_context_length, json_text(dict(variables or {})), plain_content
        )
        return Chat(self._requests, conversation)

    def _ids(self, prompt: Prompt, config: GenerationConfig | None) -> list[int]:
        return token_ids(self.tokenizer.encode(prompt) if isinstance(prompt, str) else prompt, config)
