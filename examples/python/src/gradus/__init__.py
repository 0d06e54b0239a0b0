"""Text generation, tokenizers and constrained decoding, from the C++ library gradus."""

from . import _native
from ._backends import Status
from ._chat import Chat
from ._config import GenerationConfig, ModelConfig
from ._engine import AcceptTokenResult, Engine, EngineConfig
from ._folders import pack, resolve
from ._grammar import Grammar, Vocabulary
from ._jobs import AsyncStream
from ._options import CallOptions, GenerationOptions
from ._pipeline import Model, Pipeline
from ._requests import Processor
from ._results import Completion, Score, Statistics
from ._state import State
from ._threads import Cancellation
from ._tokenizer import ChatTokenizer, Tiktoken, Tokenizer
from ._tools import ToolCall
from ._transformers import LogitsProcessor

__version__: str = _native.version
__all__ = [
    "AcceptTokenResult",
    "AsyncStream",
    "CallOptions",
    "Cancellation",
    "Chat",
    "ChatTokenizer",
    "Completion",
    "Engine",
    "EngineConfig",
    "GenerationConfig",
    "GenerationOptions",
    "Grammar",
    "LogitsProcessor",
    "Model",
    "ModelConfig",
    "Pipeline",
    "Processor",
    "Score",
    "State",
    "Statistics",
    "Status",
    "Tiktoken",
    "Tokenizer",
    "ToolCall",
    "Vocabulary",
    "pack",
    "resolve",
]
