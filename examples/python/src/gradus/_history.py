"""A chat's messages, and which of them fit its prompt."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from ._options import json_text
from ._results import Completion
from ._tokenizer import Message


@dataclass(frozen=True)
class History:
    """A turn is a user's message and all that follows it up to the next one. No message is ever changed in place."""

    system: str | None
    messages: tuple[dict[str, Any], ...] = ()
    first_kept: int = 0
    """The messages before it are left out of the prompt, but for those of the system at the start."""

    def followed_by(self, added: Sequence[Message]) -> "History":
        if isinstance(added, str) or not isinstance(added, Sequence):
            raise TypeError(f"messages: must be a list of dictionaries, not {type(added).__name__}")
        copies = json.loads(json_text(list(added)))
        for place, message in enumerate(copies):
            if not isinstance(message, dict) or not isinstance(message.get("role"), str):
                raise TypeError(f"messages[{place}]: a message is a dictionary with a role")
        if self.system is not None and not self.messages and copies and copies[0]["role"] == "system":
            raise ValueError("messages[0]: the chat has a system message already")
        return History(self.system, (*self.messages, *copies), self.first_kept)

    def answered(self, reply: Completion[Any] | str, begun: str | None, continues: bool) -> "History":
        """A text stands for a reply that was interrupted."""
        earlier, message = self.messages, {"role": "assistant", "content": begun}
        if continues:
            earlier, message = earlier[:-1], earlier[-1]
        text = reply if isinstance(reply, str) else reply.text
        before = message.get("content") or ""
        content = before + text if isinstance(before, str) else [*before, {"type": "text", "text": text}]
        return History(self.system, (*earlier, {**message, "content": content, **_parts_of(reply)}), self.first_kept)

    def within(self, limit: float, encode: Callable[[list[Message]], list[int]]) -> tuple["History", list[int]]:
        """Leaves out the oldest turns until the prompt has at most `limit` tokens, and gives that prompt too."""
        if not self.messages:
            raise ValueError("messages: there are none to answer")
        roles = [message["role"] for message in self.messages]
        opening = next((i for i, role in enumerate(roles) if role != "system"), len(roles))
        system = [] if self.system is None else [{"role": "system", "content": self.system}]
        first = max(opening, self.first_kept)
        starts = [first, *(i for i in range(first + 1, len(roles)) if roles[i] == "user")]

        def prompt_from(start: int) -> list[int]:
            return encode([*system, *self.messages[:opening], *self.messages[start:]])

        while len(ids := prompt_from(starts[0])) > limit:
            if len(starts) == 1:
                raise ValueError(
                    f"max_context_length: the last turn alone makes a prompt of {len(ids)} tokens, "
                    f"which is more than {limit}"
                )
            del starts[0]
        # A new start makes the cache useless. Almost half of the other turns go too, so that the next ones reuse it.
        if starts[0] > first and len(starts) > 3:
            del starts[: (len(starts) - 2) // 2]
            ids = prompt_from(starts[0])
        return History(self.system, self.messages, starts[0]), ids


def _parts_of(reply: Completion[Any] | str) -> dict[str, Any]:
    """Its reasoning and its calls, as OpenAI's API has them."""
    if isinstance(reply, str):
        return {}
    calls = [
        {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": json.dumps(call.arguments)}}
        for call in reply.tool_calls
    ]
    return {name: part for name, part in (("reasoning_content", reply.reasoning), ("tool_calls", calls)) if part}
