"""Tool calls through the server. Once released, this file is never edited."""

import json
import unittest

from counting_model import user
from server_case import CHAT, ServerCase

# After "?" the model calls tools for ever. Of these it prefers "a".
PARAMETERS = {"type": "object", "properties": {"n": {"const": 1}}, "required": ["n"]}
TOOLS = [{"type": "function", "function": {"name": name, "description": "", "parameters": PARAMETERS}} for name in "ab"]
ONE_CALL = {"tools": TOOLS, "parallel_tool_calls": False}


class Tools(ServerCase):
    def setUp(self):
        super().setUp()
        self.serve("--options", "max_new_tokens=200")

    def called(self, text, **fields):
        return [call["function"]["name"] for call in self.say(text, **fields).get("tool_calls") or []]

    def test_a_call_and_its_result(self):
        (choice,) = self.chat("?", **ONE_CALL)["choices"]
        (call,) = choice["message"]["tool_calls"]
        self.assertEqual((choice["finish_reason"], call["type"]), ("tool_calls", "function"))
        self.assertEqual((call["function"]["name"], json.loads(call["function"]["arguments"])), ("a", {"n": 1}))
        messages = [*user("?"), choice["message"], {"role": "tool", "tool_call_id": call["id"], "content": "7"}]
        self.assertEqual(self.say("", messages=messages, **ONE_CALL)["content"], "89")

    def test_tool_choice(self):
        self.assertEqual(self.called("5", tool_choice="auto", **ONE_CALL), [])
        self.assertEqual(self.called("5", tool_choice="required", **ONE_CALL), ["a"])
        self.assertEqual(self.called("?", tool_choice="none", **ONE_CALL), [])
        named = {"type": "function", "function": {"name": "b"}}
        self.assertEqual(self.called("5", tool_choice=named, **ONE_CALL), ["b"])

    def test_calls_are_parallel_by_default(self):
        self.assertGreater(len(self.called("?", tools=TOOLS)), 1)

    def test_stream(self):
        choices = [choice for chunk in self.chunks(CHAT, messages=user("?"), **ONE_CALL) for choice in chunk["choices"]]
        parts = [part for choice in choices for part in choice["delta"].get("tool_calls") or []]
        self.assertEqual((choices[-1]["finish_reason"], {part["index"] for part in parts}), ("tool_calls", {0}))
        self.assertEqual((type(parts[0]["id"]), parts[0]["type"], parts[0]["function"]["name"]), (str, "function", "a"))
        self.assertEqual(json.loads("".join(part["function"].get("arguments", "") for part in parts)), {"n": 1})


if __name__ == "__main__":
    unittest.main()
