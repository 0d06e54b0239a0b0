"""Text generation, tokenizers and constrained decoding, from the C++ library gradus."""

from . import _native
from ._chat import Chat, ChatTokenizer
from ._config import GenerationConfig, ModelConfig
from ._engine import AcceptTokenResult, Engine, EngineConfig
from ._grammar import Grammar, Vocabulary
from ._native import Tiktoken, Tokenizer
from ._pipeline import Model, Pipeline, resolve
from ._requests import Completion, Processor
from ._transformers import LogitsProcessor

__version__: str = _native.version
__all__ = [
    "AcceptTokenResult",
    "Chat",
    "ChatTokenizer",
    "Completion",
    "Engine",
    "EngineConfig",
    "GenerationConfig",
    "Grammar",
    "LogitsProcessor",
    "Model",
    "ModelConfig",
    "Pipeline",
    "Processor",
    "Tiktoken",
    "Tokenizer",
    "Vocabulary",
    "resolve",
]
