"""The fields of POST /v1/chat/completions, and the keys of its reply. Once released, this file is never edited."""

import json
import unittest

from counting_model import LOGPROBS, ids, user
from server_case import CHAT, ServerCase


class Chat(ServerCase):
    def deltas(self, text, **fields):
        chunks = self.chunks(CHAT, messages=user(text), **fields)
        self.assertEqual({chunk["object"] for chunk in chunks}, {"chat.completion.chunk"})
        choices = [choice for chunk in chunks for choice in chunk["choices"]]
        return [choice["delta"] for choice in choices], choices[-1]["finish_reason"]

    def test_the_reply(self):
        self.serve("--name", "m")
        reply = self.chat("45", model="m", n=2)
        self.assertEqual((reply["object"], reply["model"]), ("chat.completion", "m"))
        self.assertEqual((type(reply["id"]), type(reply["created"])), (str, int))
        self.assertEqual([choice["index"] for choice in reply["choices"]], [0, 1])
        for choice in reply["choices"]:
            self.assertEqual((choice["message"]["role"], choice["message"]["content"]), ("assistant", "6789"))
            self.assertEqual((choice["finish_reason"], choice["logprobs"]), ("stop", None))
        self.assertEqual([reply["usage"][f"{key}_tokens"] for key in ("prompt", "completion", "total")], [2, 10, 12])
        self.assertEqual(self.chat("5", temperature=1, seed=3, max_tokens=1)["seed"], 3)

    def test_every_role_and_parts_of_text_are_read(self):
        self.serve()
        messages = [{"role": role, "content": "a"} for role in ("system", "developer", "user", "assistant")]
        reply = self.chat("", messages=[*messages, *user([{"type": "text", "text": "7"}])])
        self.assertEqual((reply["usage"]["prompt_tokens"], reply["choices"][0]["message"]["content"]), (5, "89"))

    def test_where_it_ends(self):
        self.serve()
        for fields in ({"max_tokens": 2}, {"max_completion_tokens": 2}, {"stop": "8"}):
            self.assertEqual(self.say("5", **fields)["content"], "67")
        (choice,) = self.chat("a", max_tokens=1)["choices"]
        self.assertEqual(choice["finish_reason"], "length")

    def test_what_the_template_gets(self):
        self.use_model(
            template="{% for message in messages %}{{ message.content }}4{% endfor %}"
            "{{ 5 if add_generation_prompt }}{{ cue }}{{ 7 if reasoning_effort == 'high' }}"
        )
        self.serve()
        started = [*user("a"), {"role": "assistant", "content": "8"}]
        for fields, expected in [
            ({}, "6789"),
            ({"add_generation_prompt": False}, "56789"),
            ({"chat_template_kwargs": {"cue": "6"}}, "789"),
            ({"reasoning_effort": "high"}, "89"),
            ({"messages": started, "continue_final_message": True, "add_generation_prompt": False}, "9"),
        ]:
            self.assertEqual(self.say("a", **fields)["content"], expected)

    def test_logprobs(self):
        self.serve()
        (choice,) = self.chat("5", max_tokens=1, logprobs=True, top_logprobs=2)["choices"]
        (chosen,) = choice["logprobs"]["content"]
        entries = [chosen, *chosen["top_logprobs"]]
        self.assertEqual([(each["token"], each["bytes"]) for each in entries], [(each, ids(each)) for each in "66x"])
        self.assert_near([each["logprob"] for each in entries], [LOGPROBS[0], *LOGPROBS[:2]])

    def test_response_format(self):
        self.serve()
        schema = {"type": "object", "properties": {"b": {"const": 1}, "a": {"const": 2}}, "required": ["a", "b"]}
        strict = {"type": "json_schema", "json_schema": {"name": "n", "schema": schema}}
        self.assertEqual(list(json.loads(self.say("5", response_format=strict)["content"])), ["b", "a"])
        self.assertEqual(json.loads(self.say("5", response_format={"type": "json_object"})["content"]), {})
        self.assertEqual(self.say("5", response_format={"type": "text"})["content"], "6789")

    def test_reasoning(self):
        self.serve()
        reply = self.chat("!")
        message = reply["choices"][0]["message"]
        self.assertEqual([message[key] for key in ("reasoning", "reasoning_content", "content")], ["ABC", "ABC", "89"])
        self.assertIn(reply["usage"]["completion_tokens_details"]["reasoning_tokens"], range(3, 6))  # And two markers.
        self.assertEqual(self.say("!", thinking_budget=2, max_tokens=20)["reasoning"].strip(), "AB")

    def test_stream(self):
        self.serve()
        deltas, reason = self.deltas("!")
        self.assertEqual((deltas[0]["role"], reason), ("assistant", "stop"))
        for key, expected in {"reasoning": "ABC", "reasoning_content": "ABC", "content": "89"}.items():
            self.assertEqual("".join(delta.get(key) or "" for delta in deltas), expected)
        last = self.chunks(CHAT, messages=user("5"), stream_options={"include_usage": True})[-1]
        self.assertEqual((last["choices"], last["usage"]["total_tokens"]), ([], 6))


if __name__ == "__main__":
    unittest.main()
