"""gradus.h, declared again for ctypes, as another language would. A change to the ABI breaks the tests."""

import ctypes
import os
from collections.abc import Callable, Sequence
from ctypes import POINTER, byref, c_char_p, c_float, c_int, c_int32, c_size_t, c_uint32, c_uint64, c_void_p
from typing import Any

OK, INVALID_ARGUMENT, BUFFER_TOO_SMALL, LIMIT_EXCEEDED, _, NOT_FOUND, _, BAD_FORMAT, UNSUPPORTED = range(9)
CANCELLED, BUSY = 11, 12
Progress = ctypes.CFUNCTYPE(c_int, c_char_p, c_uint64, c_uint64, c_void_p)


class BackendParams(ctypes.Structure):
    _fields_ = [
        ("size", c_size_t),
        ("weights", c_char_p),
        ("revision", c_char_p),
        ("cancellation", c_void_p),
        ("max_cache_bytes", c_uint64),
        *((name, c_uint32) for name in ("workers", "threads", "max_batch", "max_queued", "refuse_when_full", "_")),
        ("adapter", c_char_p),
        ("activations", c_char_p),
        ("progress", Progress),
        ("progress_user_data", c_void_p),
        ("no_generation_config", c_uint64),
    ]


class GenerateParams(ctypes.Structure):
    _fields_ = [
        ("size", c_size_t),
        ("cancellation", c_void_p),
        ("seed", c_uint64),
        ("max_new_tokens", c_uint32),
        ("ignore_eos_token", c_uint32),
        ("temperature", c_float),
        ("top_k", c_uint32),
        *((name, c_float) for name in ("top_p", "frequency_penalty", "repetition_penalty")),
        ("reserved", c_uint32),
        ("top_logprobs", c_uint64),
    ]


class TextParams(ctypes.Structure):
    _fields_ = [
        ("size", c_size_t),
        ("variables", c_char_p),
        *(
            (name, c_uint32)
            for name in ("no_generation_prompt", "no_special_tokens", "plain_special_tokens", "keep_special_tokens")
        ),
        ("reserved", c_uint64),
    ]


class TokenLogprob(ctypes.Structure):
    _fields_ = [("id", c_int32), ("logprob", c_float)]


class ScoreParams(ctypes.Structure):
    _fields_ = [("size", c_size_t), ("top_logprobs", c_size_t)]


class Continuation(ctypes.Structure):
    _fields_ = [
        ("ids", POINTER(c_int32)),
        ("length", c_size_t),
        ("logprobs", POINTER(c_float)),
        ("top_logprobs", POINTER(TokenLogprob)),
    ]


class Token(ctypes.Structure):
    _fields_ = [
        ("size", c_size_t),
        ("id", c_int32),
        ("logprob", c_float),
        ("text", c_char_p),
        ("length", c_size_t),
        ("is_last", c_uint32),
        ("top_logprobs", POINTER(TokenLogprob)),
        ("top_logprobs_count", c_size_t),
    ]


class Failure(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


Callback = ctypes.CFUNCTYPE(c_int, POINTER(Token), c_void_p)
library = ctypes.CDLL(os.environ["GRADUS_C"])
library.gradus_last_error.restype = library.gradus_version.restype = c_char_p


def call(name: str, *arguments: Any) -> None:
    """Plain integers are sizes."""
    status = getattr(library, f"gradus_{name}")(*(c_size_t(each) if type(each) is int else each for each in arguments))
    if status != OK:
        raise Failure(status, library.gradus_last_error().decode())


def ids_array(ids: Sequence[int]) -> Any:
    return (c_int32 * len(ids))(*ids)


class Backend:
    def __init__(self, model: object, **settings: Any) -> None:
        self.handle = c_void_p()
        params = BackendParams(ctypes.sizeof(BackendParams), **settings)
        call("backend_create", str(model).encode(), byref(params), byref(self.handle))

    def __del__(self) -> None:
        library.gradus_backend_free(self.handle)

    def encode(self, text: bytes, function: str = "encode", **settings: Any) -> list[int]:
        ids, count = ids_array([0] * 256), c_size_t()
        params = TextParams(ctypes.sizeof(TextParams), **settings)
        call(function, self.handle, text, len(text), byref(params), ids, len(ids), byref(count))
        return list(ids[: count.value])

    def generate(
        self,
        prompt: Sequence[int],
        on_token: Callable[[Token, int | None], int] | None = None,
        capacity: int = 64,
        params: Any = None,
        **settings: Any,
    ) -> list[int]:
        params = params or GenerateParams(ctypes.sizeof(GenerateParams), **settings)
        callback = on_token and Callback(lambda token, user_data: on_token(token.contents, user_data))
        guard = -7
        output, count = ids_array([guard] * (capacity + 1)), c_size_t()
        arguments = (byref(params), callback, c_void_p(1234), output, capacity, byref(count))
        call("generate", self.handle, ids_array(prompt), len(prompt), *arguments)
        assert output[count.value] == guard
        return list(output[: count.value])

    def score(
        self, prompt: Sequence[int], continuations: Sequence[Sequence[int]], width: int = 0
    ) -> list[tuple[list[float], list[tuple[int, float]]]]:
        """For each continuation, its log-probabilities and its rows of best tokens, one after another."""
        guard = 7
        logprobs = [(c_float * (len(ids) + 1))(*[guard] * (len(ids) + 1)) for ids in continuations]
        rows = [(TokenLogprob * (len(ids) * width + 1))() for ids in continuations]
        asked = (Continuation * len(continuations))()
        for i, ids in enumerate(continuations):
            asked[i] = Continuation(ids_array(ids), len(ids), logprobs[i], rows[i] if width else None)
        params = byref(ScoreParams(ctypes.sizeof(ScoreParams), width)) if width else None
        call("score", self.handle, ids_array(prompt), len(prompt), params, asked, len(asked))
        assert all(each[-1] == guard for each in logprobs) and all(each[-1].logprob == 0 for each in rows)
        return [(logprobs[i][:-1], [(best.id, best.logprob) for best in rows[i][:-1]]) for i in range(len(asked))]
