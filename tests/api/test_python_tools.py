"""Tool calls in Python. Once released, this file is never edited."""

import json
import unittest
from typing import Literal

from counting_model import user
from pipeline_case import PipelineCase

import gradus


# After "?" the model calls tools for ever. Of these two it prefers the first.
def add(n: Literal["one"]):
    """Adds."""
    return n + " more"


def bend():
    """Bends."""


class Tools(PipelineCase):
    def called(self, text, **options):
        reply = self.pipeline.generate(user(text), tools=[add, bend], max_new_tokens=200, **options)
        return [call.name for call in reply.tool_calls]

    def test_a_call_and_its_result(self):
        chat = self.pipeline.chat(tools=[add], parallel_tool_calls=False)
        (call,) = chat.say("?").tool_calls
        self.assertIsInstance(call, gradus.ToolCall)
        self.assertEqual((call.name, call.arguments, call.function), ("add", {"n": "one"}, add))
        self.assertEqual(call.run(), "one more")
        self.assertEqual(chat.give_results([7]).text, "89")
        _, asking, result, _ = chat.messages
        self.assertEqual((asking["tool_calls"][0]["id"], result["tool_call_id"]), (call.id, call.id))

    def test_the_message_of_a_result(self):
        message = gradus.ToolCall(id="1", name="f", arguments={}).message({"a": None})
        self.assertEqual((message["role"], message["tool_call_id"]), ("tool", "1"))
        self.assertEqual(json.loads(message["content"]), {"a": None})

    def test_a_description_has_no_function(self):
        tools = [{"type": "function", "function": {"name": "f", "description": ""}}]
        (call,) = self.pipeline.generate(user("?"), tools=tools, parallel_tool_calls=False).tool_calls
        self.assertEqual((call.name, call.arguments, call.function), ("f", {}, None))

    def test_tool_choice(self):
        for text, choice, expected in [("5", "auto", []), ("5", "required", ["add"]), ("?", "none", [])]:
            self.assertEqual(self.called(text, tool_choice=choice, parallel_tool_calls=False), expected)
        self.assertEqual(self.called("5", tool_choice="bend", parallel_tool_calls=False), ["bend"])

    def test_calls_are_parallel_by_default(self):
        self.assertGreater(len(self.called("?")), 1)


if __name__ == "__main__":
    unittest.main()
