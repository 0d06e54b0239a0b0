"""Classes and functions as JSON Schemas, by Pydantic. That is slow to import, so it waits until it is needed."""

import functools
import typing
from typing import Any

if typing.TYPE_CHECKING:
    from pydantic import TypeAdapter


def is_class(value: object) -> bool:
    """`list[Person]` and `Literal["yes", "no"]` count too."""
    return isinstance(value, type) or typing.get_origin(value) is not None


@functools.lru_cache(maxsize=256)
def adapter_of(kind: Any) -> "TypeAdapter[Any]":
    from pydantic import TypeAdapter

    return TypeAdapter(kind)
