"""Tools, and a model's calls of them."""

import inspect
import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from ._classes import adapter_of
from ._options import Tool


@dataclass(frozen=True, kw_only=True)
class ToolCall:
    """A call that the model asks for. Its arguments fit the tool's schema."""

    id: str
    name: str
    arguments: dict[str, Any]
    function: Callable[..., Any] | None = field(default=None, repr=False, compare=False)
    """None for a tool that was given as a description."""

    def run(self) -> Any:
        """Calls the function, with each argument converted to the type of its parameter."""
        if self.function is None:
            raise TypeError(f"run: the tool {self.name} was given as a description, and not as a function")
        return adapter_of(self.function).validate_json(json.dumps(self.arguments))

    def message(self, result: object) -> dict[str, Any]:
        """The message that answers this call. A result that is no text is written as JSON."""
        content = result if isinstance(result, str) else adapter_of(Any).dump_json(result).decode()
        return {"role": "tool", "tool_call_id": self.id, "name": self.name, "content": content}


def description_of(tool: Tool) -> Mapping[str, Any]:
    """In the form of OpenAI's API."""
    if isinstance(tool, Mapping):
        return tool
    if not inspect.isfunction(tool) and not inspect.ismethod(tool):
        raise TypeError(f"tools: each must be a function or a dictionary, not {type(tool).__name__}")
    parameters = adapter_of(tool).json_schema()
    function = {"name": tool.__name__, "description": inspect.getdoc(tool) or "", "parameters": parameters}
    return {"type": "function", "function": function}
