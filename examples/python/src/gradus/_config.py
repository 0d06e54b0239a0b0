"""What a model is, and how it is to generate."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class ModelConfig:
    """The sizes of a model, or of its decoder. A token that the model lacks is None."""

    model_type: str
    dtype: str
    """The weight format that it was loaded with."""
    vocab_size: int
    hidden_size: int
    num_attention_heads: int
    num_kv_heads: int
    num_hidden_layers: int
    intermediate_size: int
    max_length: int | None
    is_encoder_decoder: bool
    eos_token_ids: tuple[int, ...]
    pad_token_id: int
    im_start_id: int | None
    im_end_id: int | None

    @property
    def eos_token_id(self) -> int | None:
        """The first of `eos_token_ids`."""
        return self.eos_token_ids[0] if self.eos_token_ids else None


@dataclass(slots=True)
class GenerationConfig:
    """qwen.cpp's settings, with its defaults. A call that is given none takes the model's own."""

    max_length: int = 2048
    """Of the prompt and the new tokens together."""
    max_context_length: int = 512
    """A longer prompt is cut to its last tokens, with a warning."""
    do_sample: bool = True
    top_k: int = 0
    top_p: float = 0.7
    temperature: float = 0.95
    repetition_penalty: float = 1.0
    num_threads: int = 0
