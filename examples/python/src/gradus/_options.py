"""The keywords of the calls that generate. The library alone checks the values, and knows their defaults."""

import json
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, TypedDict

from ._config import GenerationConfig
from ._threads import Cancellation

if TYPE_CHECKING:
    from ._pipeline import Pipeline

Tool = Callable[..., Any] | Mapping[str, Any]


class ScoreOptions(TypedDict, total=False):
    """Those options that also have a meaning when nothing is generated."""

    top_logprobs: int | None
    threads: int | None
    kv_cache_fp8: bool | None
    kv_cache_f16: bool | None


class GenerationOptions(ScoreOptions, total=False):
    """transformers' names, with more. None stands for the model's own value. `gradus options` describes each."""

    max_new_tokens: int | None
    max_length: int | None
    min_new_tokens: int | None
    min_length: int | None
    max_time: float | None
    max_iterations: int | None
    stop_strings: str | Sequence[str] | None
    eos_token_id: int | Sequence[int] | None
    ignore_eos_token: bool | None

    do_sample: bool | None
    temperature: float | None
    top_k: int | None
    top_p: float | None
    min_p: float | None
    typical_p: float | None
    epsilon_cutoff: float | None
    eta_cutoff: float | None
    top_n_sigma: float | None
    xtc_probability: float | None
    xtc_threshold: float | None
    seed: int | None
    torch_rng: bool | None
    distinct_seeds: bool | None

    num_beams: int | None
    num_return_sequences: int | None
    length_penalty: float | None
    early_stopping: bool | Literal["never"] | None
    num_beam_groups: int | None
    diversity_penalty: float | None
    penalty_alpha: float | None
    dola_layers: Literal["low", "high"] | Sequence[int] | None

    repetition_penalty: float | None
    encoder_repetition_penalty: float | None
    frequency_penalty: float | None
    presence_penalty: float | None
    dry_multiplier: float | None
    dry_base: float | None
    dry_allowed_length: int | None
    dry_sequence_breakers: Sequence[str] | None
    no_repeat_ngram_size: int | None
    encoder_no_repeat_ngram_size: int | None
    bad_words_ids: Sequence[Sequence[int]] | None
    sequence_bias: Sequence[Sequence[Sequence[int] | float]] | None
    suppress_tokens: Sequence[int] | None
    begin_suppress_tokens: Sequence[int] | None
    forced_bos_token_id: int | None
    forced_eos_token_id: int | Sequence[int] | None
    renormalize_logits: bool | None

    use_cache: bool | None
    trim_logits: bool | None
    ignore_eos: bool | None
    max_input_length: int | None
    static_shapes: bool | None
    bucket_width: int | None
    reuse_cache: bool | None
    use_graphs: bool | None
    limit_graphs: bool | None


class MessageOptions(TypedDict, total=False):
    """For a prompt of messages."""

    variables: Mapping[str, Any] | None
    """What the template sees beside the messages, such as `enable_thinking`."""
    plain_content: bool | None
    """Whether a special token that a message spells is ordinary text. By default, it is when there are tools."""
    answer_start: str | None
    """The start of the answer, which the model goes on with."""
    continue_final_message: bool | None
    """The same for a start that is the last message."""
    tools: Sequence[Tool] | None
    """Functions with type hints, or their descriptions in the form of OpenAI's API."""
    tool_choice: Literal["auto", "required", "none"] | str | None
    """Any other text is the name of the tool that must be called."""
    parallel_tool_calls: bool | None
    """Whether a reply may have several calls. By default it may."""
    split_reasoning: bool | None
    """Moves a model's reasoning from `text` to `reasoning`. Tools and a budget do so too."""
    thinking_budget: int | None
    """The most tokens of reasoning."""


class CallOptions(GenerationOptions, MessageOptions, total=False):
    """All the keywords that a pipeline and a chat take, beside `grammar` and `processor`."""

    draft: "Pipeline | Literal['lookup'] | None"
    """Guesses tokens ahead, with a smaller model or from the prompt. It changes only the speed."""
    cancel: Cancellation | None
    """Ends the call from any thread, with what there is."""


def given(options: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def laid_over(options: Mapping[str, Any], config: GenerationConfig | None, threads: int) -> dict[str, Any]:
    """The keywords win over the config, and both over the pipeline's `threads`."""
    merged = given(options)
    if config is not None:
        if not isinstance(config, GenerationConfig):
            raise TypeError(f"config: must be a GenerationConfig, not {type(config).__name__}")
        names = ["max_length", "do_sample", "repetition_penalty"]
        if merged.get("do_sample", config.do_sample):
            names += ["top_k", "top_p", "temperature"]
        merged = {name: getattr(config, name) for name in names} | merged
        threads = config.num_threads or threads
    return {"threads": threads} | merged


def options_text(options: Mapping[str, Any]) -> str:
    """In the library's own syntax."""
    return ",".join(f"{name}={json.dumps(value, default=_plain)}" for name, value in options.items())


def json_text(value: object) -> str:
    return json.dumps(value, allow_nan=False, default=_plain)


def _plain(value: Any) -> Any:
    """NumPy's and torch's numbers and arrays, and mappings that are no dictionaries."""
    if isinstance(value, Mapping):
        return dict(value)
    if not hasattr(value, "tolist"):
        raise TypeError(f"an option or a message cannot hold a {type(value).__name__}")
    return value.tolist()
