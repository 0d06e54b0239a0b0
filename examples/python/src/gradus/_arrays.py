"""Masks NumPy arrays and torch tensors. It imports neither: whoever holds one has done so."""

import math
import sys
from typing import Any

from ._native import Mask


class TensorTooShort(ValueError, RuntimeError):
    """For a tensor, KBNF raises either of these, depending on the call."""


def is_tensor(value: object) -> bool:
    return isinstance(value, getattr(sys.modules.get("torch"), "Tensor", ()))


def check_floats(logits: Any) -> None:
    if not is_tensor(logits) and not isinstance(logits, getattr(sys.modules.get("numpy"), "ndarray", ())):
        raise TypeError(f"logits: must be a NumPy array or a torch tensor, not {type(logits).__name__}")
    if not (logits.is_floating_point() if is_tensor(logits) else logits.dtype.kind == "f"):
        raise TypeError(f"logits: must hold floating-point numbers, not {logits.dtype}")


def check_row(logits: Any, tokens: int) -> None:
    check_floats(logits)
    if logits.ndim == 0 or tuple(logits.shape[:-1]) not in ((), (1,)):
        raise AssertionError(f"logits: the shape must be (n,) or (1, n), not {tuple(logits.shape)}")
    if logits.shape[-1] < tokens:
        error = TensorTooShort if is_tensor(logits) else ValueError
        raise error(f"logits: there are {logits.shape[-1]} for a vocabulary of {tokens} tokens")


def copy_of(logits: Any) -> Any:
    return logits.clone() if is_tensor(logits) else logits.copy()


def masked(logits: Any, mask: Mask | None) -> Any:
    """A checked row, or a copy if it cannot be written to, with all but the mask's tokens at minus infinity."""
    width = logits.shape[-1]
    banned = (lambda: bytearray(b"\1" * width)) if mask is None else (lambda: mask.banned(width))
    if is_tensor(logits):
        torch = sys.modules["torch"]
        frozen = logits.requires_grad or (logits.is_inference() and not torch.is_inference_mode_enabled())
        if frozen or logits.stride(-1) == 0:
            logits = logits.clone()
        if mask and not frozen and logits.is_cpu and logits.dtype == torch.float32 and logits.is_contiguous():
            mask.apply(logits)
        else:
            logits.masked_fill_(torch.frombuffer(banned(), dtype=torch.bool).to(logits.device), -math.inf)
    else:
        numpy = sys.modules["numpy"]
        if not logits.flags.writeable:
            logits = logits.copy()
        if mask and logits.dtype == numpy.float32 and logits.flags.carray:
            mask.apply(logits)
        else:
            numpy.copyto(logits, -math.inf, where=numpy.frombuffer(banned(), dtype=bool))
    return logits
