"""Messages, tools and classes. A processor makes the tiny model say what a test wants it to."""

import dataclasses
import enum
import json
import unittest
from typing import Annotated, Literal

import pydantic
from fixtures import tiny_chat_model

import gradus

TEMPLATE = """{% for tool in tools or [] %}{{ tool.function.name }}({{ tool.function.description }}){% endfor %}
{%- for m in messages %}{{ m.role }}:{{ m.content }}
{%- for call in m.tool_calls %}<tool_call>{{ call.function | tojson }}</tool_call>{% endfor %}|{% endfor %}A:"""
FOLDER, TOKENIZER = tiny_chat_model(TEMPLATE, ("<tool_call>", "</tool_call>", "<think>", "</think>"))
PIPELINE = gradus.Pipeline(FOLDER)


class Script:
    """Favours the next token of a text, and notes the prompt."""

    def __init__(self, text):
        self.ids, self.prompt = [*TOKENIZER.encode(text).ids, 1], None

    def __call__(self, ids, scores):
        if self.prompt is None:
            self.start, self.prompt = len(ids), TOKENIZER.decode(ids, skip_special_tokens=False)
        scores[self.ids[min(len(ids) - self.start, len(self.ids) - 1)]] = 1000


def user(text):
    return {"role": "user", "content": text}


def assistant(text):
    return {"role": "assistant", "content": text}


def prompt_of(call, *arguments, **options):
    script = Script("ok")
    call(*arguments, processor=script, **options)
    return script.prompt


class Messages(unittest.TestCase):
    def test_every_call_takes_them(self):
        messages, ids = [user("a"), assistant("b"), user("c")], TOKENIZER.encode("user:a|assistant:b|user:c|A:").ids
        expected = PIPELINE.generate(ids, max_new_tokens=5)
        self.assertEqual(PIPELINE.generate(messages, max_new_tokens=5), expected)
        self.assertEqual(PIPELINE.generate_batch([messages, ids], max_new_tokens=5), [[expected]] * 2)
        self.assertEqual("".join(PIPELINE.stream(messages, max_new_tokens=5)), expected.text)
        self.assertEqual(PIPELINE.start(messages).ids, ids)

    def test_an_answer_may_be_begun(self):
        self.assertEqual(prompt_of(PIPELINE.generate, [user("a")], answer_start="so"), "user:a|assistant:so")
        chat = PIPELINE.chat()
        self.assertEqual(prompt_of(chat.say, "a", answer_start="so"), "user:a|assistant:so")
        self.assertEqual(prompt_of(chat.say, [], continue_final_message=True), "user:a|assistant:sook")
        self.assertEqual(chat.messages, [user("a"), assistant("sookok")])

    def test_a_history_is_restored_and_stays_the_caller_s_own(self):
        history = [user("a"), assistant("b"), user("c")]
        chat = PIPELINE.chat("s", messages=history)
        history[0]["content"] = chat.messages[1]["content"] = "changed"
        self.assertEqual(prompt_of(chat.say, []), "system:s|user:a|assistant:b|user:c|A:")

    def test_a_turn_reads_only_what_is_new(self):
        chat = gradus.Pipeline(FOLDER).chat()
        chat.say("a" * 100, max_new_tokens=2)
        self.assertEqual(chat.say("b", max_new_tokens=2).statistics.tokens_reused, 96)

    def test_each_of_many_chats_keeps_its_cache(self):
        pipeline = gradus.Pipeline(FOLDER)
        chats = [pipeline.chat() for _ in range(100)]
        for number, chat in enumerate(chats):
            chat.say(f"{number:02}" * 50, max_new_tokens=2)
        self.assertEqual({chat.say("b", max_new_tokens=2).statistics.tokens_reused for chat in chats}, {96})

    def test_a_chat_keeps_its_cache_outside_the_shared_batch_too(self):
        pipeline = gradus.Pipeline(FOLDER)
        chats = {letter: pipeline.chat() for letter in "abc"}
        for letter, chat in chats.items():
            list(chat.stream(letter * 100, max_new_tokens=2))
        for chat in chats.values():
            self.assertGreater(chat.say("b", processor=Script("ok")).statistics.tokens_reused, 100)
        self.assertEqual(pipeline.status().cache_bytes, 0)

    def test_the_oldest_turns_give_way_with_room_to_spare(self):
        # The system's message and the last question take 18 tokens, and each turn 19.
        turns = [message for digit in "12345678" for message in (user(digit), assistant(digit))]
        chat = PIPELINE.chat(messages=[{"role": "system", "content": "s"}, *turns], max_context_length=18 + 6 * 19)
        kept = "".join(f"user:{digit}|assistant:{digit}|" for digit in "5678")
        self.assertEqual(prompt_of(chat.say, "a"), f"system:s|{kept}user:a|A:")
        self.assertEqual(prompt_of(chat.say, "b"), f"system:s|{kept}user:a|assistant:ok|user:b|A:")
        self.assertEqual(len(chat.messages), 21)

    def test_by_default_a_prompt_leaves_room_for_the_reply(self):
        for options, room in [({}, 384), ({"max_new_tokens": 400}, 256), ({"max_length": 50}, 49)]:
            with self.assertRaisesRegex(ValueError, f"608 tokens, which is more than {room}$"):
                PIPELINE.chat().say("a" * 600, **options)

    def test_refusals(self):
        generate, chat = PIPELINE.generate, PIPELINE.chat
        for kind, message, action in [
            (TypeError, "list of messages, not dict", lambda: generate(user("a"))),
            (ValueError, "answer_start: needs a list of messages", lambda: generate("a", answer_start="b")),
            (
                ValueError,
                "does not go with",
                lambda: generate([user("a")], answer_start="b", continue_final_message=True),
            ),
            (TypeError, r"messages\[1\]: .* role", lambda: chat(messages=[user("a"), {"content": "b"}])),
            (TypeError, "list of dictionaries, not dict", lambda: chat().say(user("a"))),
            (ValueError, "system message already", lambda: chat("s", messages=[{"role": "system", "content": "t"}])),
            (ValueError, "none to answer", lambda: chat().say([])),
            (ValueError, "tool_choice: has no effect", lambda: chat().say("a", tool_choice="required")),
            (TypeError, "list of tools", lambda: chat(tools=add)),
            (TypeError, "function or a dictionary, not int", lambda: chat(tools=[1])),
            (ValueError, "no tool is named 'sub'", lambda: chat(tools=[add]).say("a", tool_choice="sub")),
            (ValueError, "0 results for .* 0 calls", lambda: chat(tools=[add]).give_results([])),
            (NotImplementedError, "tool", lambda: gradus.Pipeline(tiny_chat_model()[0]).chat(tools=[add]).say("a")),
        ]:
            with self.subTest(message), self.assertRaisesRegex(kind, message):
                action()


class Sign(enum.Enum):
    plus = "+"
    minus = "-"


def add(x: Literal[1, 2], y: Literal[3, 4], sign: Sign = Sign.plus):
    """sums"""
    return {"sum": x + y if sign is Sign.plus else x - y}


def call_of(arguments, name="add"):
    return f"<tool_call>{json.dumps({'name': name, 'arguments': arguments})}</tool_call>"


CALLS = call_of({"x": 1, "y": 3}) + call_of({"x": 2, "y": 4, "sign": "-"})


class Tools(unittest.TestCase):
    def test_calls_are_run_and_answered_also_after_a_restore(self):
        chat = PIPELINE.chat(tools=[add])
        reply = chat.say("a", processor=Script(f"<think>hm</think>so{CALLS}"), max_new_tokens=200)
        self.assertEqual((reply.reasoning, reply.text, reply.complete), ("hm", "so", True))
        self.assertEqual(
            [call.arguments for call in reply.tool_calls], [{"x": 1, "y": 3}, {"x": 2, "y": 4, "sign": "-"}]
        )
        self.assertRaisesRegex(ValueError, "1 results for .* 2 calls", chat.give_results, [1])

        later = PIPELINE.chat(tools=[add], messages=json.loads(json.dumps(chat.messages)))
        results = [call.run() for call in reply.tool_calls]
        expected = f'add(sums)user:a|assistant:so{CALLS}|tool:{{"sum":4}}|tool:{{"sum":-2}}|A:'
        self.assertEqual(prompt_of(later.give_results, results), expected)
        answers = [call.message(result) for call, result in zip(reply.tool_calls, results, strict=True)]
        self.assertEqual(prompt_of(chat.say, answers), expected)
        self.assertEqual(chat.messages, later.messages)
        self.assertEqual(len({each["tool_call_id"] for each in later.messages[2:4]}), 2)

    def test_a_required_call_fits_its_schema_whatever_the_model_wants(self):
        described = {"type": "function", "function": {"name": "nothing", "parameters": {"maxProperties": 0}}}
        how = {"tools": [add, described], "parallel_tool_calls": False, "thinking_budget": 2, "max_new_tokens": 400}
        for seed in range(3):
            (call,) = PIPELINE.generate([user("a")], tool_choice="add", do_sample=True, seed=seed, **how).tool_calls
            self.assertIn(call.run()["sum"], range(-3, 7))
        (call,) = PIPELINE.generate([user("a")], tool_choice="nothing", **how).tool_calls
        self.assertRaisesRegex(TypeError, "nothing was given as a description", call.run)

    def test_with_no_choice_the_model_sees_none(self):
        self.assertEqual(prompt_of(PIPELINE.chat(tools=[add]).say, "a", tool_choice="none"), "user:a|A:")

    def test_a_stream_has_only_the_content_and_half_a_call_is_dropped(self):
        chat = PIPELINE.chat(tools=[add])
        pieces = chat.stream("a", processor=Script(f"<think>hm</think>so{CALLS}"), max_new_tokens=95)
        self.assertEqual("".join(pieces), "so")
        self.assertEqual((chat.messages[1]["reasoning_content"], len(chat.messages[1]["tool_calls"])), ("hm", 1))

    def test_a_result_cannot_spell_a_special_token(self):
        self.assertNotIn("</s>", prompt_of(PIPELINE.chat(tools=[add]).say, [{"role": "tool", "content": "</s>"}]))
        self.assertIn("</s>", prompt_of(PIPELINE.chat(tools=[add], plain_content=False).say, "</s>"))

    def test_reasoning_is_split_off_on_request_and_kept_to_a_budget(self):
        reply = PIPELINE.chat(split_reasoning=True).say("a", processor=Script('<think>hm</think>"x"'), grammar=str)
        self.assertEqual((reply.reasoning, reply.parsed), ("hm", "x"))
        reply = PIPELINE.generate([user("a")], processor=Script("<think>abcdefgh"), thinking_budget=3)
        self.assertEqual(reply.reasoning, "abc")


class Pet(pydantic.BaseModel):
    legs: Literal[2, 4]
    kind: Literal["cat", "hen"]


@dataclasses.dataclass
class Home:
    sign: Sign
    pets: Annotated[list[Pet], pydantic.Field(min_length=1, max_length=2)]


class Classes(unittest.TestCase):
    def test_each_kind_gives_its_object_with_keys_in_order(self):
        how = {"do_sample": True, "temperature": 5.0, "seed": 1, "distinct_seeds": True, "max_new_tokens": 500}
        for (reply,) in PIPELINE.generate_batch(["a"] * 8, grammar=Pet, **how):
            self.assertEqual(list(json.loads(reply.text).items()), list(reply.parsed.model_dump().items()))
        home = PIPELINE.generate("a", grammar=gradus.Grammar.json_schema(Home, max_whitespace=0), **how).parsed
        self.assertEqual((type(home), type(home.sign), type(home.pets[0])), (Home, Sign, Pet))
        self.assertIn(PIPELINE.chat().say("a", grammar=Literal["yes", "no"]).parsed, ("yes", "no"))

    def test_a_class_is_strict_unless_that_is_turned_off(self):
        text = '{"kind":"cat","legs":4}'
        loose = gradus.Grammar.json_schema(Pet, strict=False)
        self.assertEqual(PIPELINE.generate("a", grammar=loose, processor=Script(text)).text, text)
        self.assertRegex(PIPELINE.generate("a", grammar=Pet, processor=Script(text)).text, r'\A{"legs"')

    def test_a_plain_schema_gives_json_and_a_cut_text_says_so(self):
        reply = PIPELINE.generate("a", grammar=gradus.Grammar.json_schema({"const": [1]}))
        self.assertEqual((reply.parsed, json.loads(json.dumps(dataclasses.asdict(reply)))["ids"]), ([1], reply.ids))
        with self.assertRaisesRegex(ValueError, "cut short after 3 tokens, by length"):
            _ = PIPELINE.generate("a", grammar=Pet, max_new_tokens=3).parsed


if __name__ == "__main__":
    unittest.main()
