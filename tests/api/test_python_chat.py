"""Python's chats, and the keywords for messages. Once released, this file is never edited."""

import copy
import unittest

from counting_model import COUNT_MESSAGES, END, ids, user
from pipeline_case import PipelineCase

CLOSED = "{% for message in messages %}{{ message.content }}8{% endfor %}"


class Chats(PipelineCase):
    def test_what_a_chat_remembers(self):
        self.use_model(template=COUNT_MESSAGES)

        def count(chat):
            return int(chat.say("a", max_new_tokens=1).text) - 1

        chat = self.pipeline.chat()
        self.assertEqual([count(chat), count(chat)], [1, 3])
        self.assertEqual(chat.messages[:2], [*user("a"), {"role": "assistant", "content": "2"}])
        self.assertEqual([count(copy.copy(chat)), count(self.pipeline.chat(messages=chat.messages))], [5, 5])
        self.assertEqual("".join(chat.stream("a", max_new_tokens=1)), "6")
        chat.clear()
        self.assertEqual((chat.messages, count(chat)), ([], 1))
        self.assertEqual(count(self.pipeline.chat("system")), 2)
        short = self.pipeline.chat(max_context_length=3)
        self.assertEqual([count(short), count(short)], [1, 1])

    def test_a_turn_may_be_messages(self):
        self.assertEqual(self.pipeline.chat().say(user("7")).text, "89")
        self.assertEqual(self.pipeline.chat(messages=user("7")).say([]).text, "89")

    def test_variables(self):
        self.assertEqual(self.pipeline.generate(user("5"), variables={"cue": "7"}).text, "89")
        self.assertEqual(self.pipeline.chat(variables={"cue": "7"}).say("5").text, "89")

    def test_plain_content(self):
        for plain, count in [(None, 1), (False, 1), (True, 4)]:
            alone = self.pipeline.generate(user("</s>"), plain_content=plain, max_new_tokens=1)
            turn = self.pipeline.chat(plain_content=plain).say("</s>", max_new_tokens=1)
            self.assertEqual((alone.statistics.tokens_in, turn.statistics.tokens_in), (count, count))

    def test_an_answer_that_is_begun(self):
        self.use_model(template=CLOSED)
        begun = [*user("a"), {"role": "assistant", "content": "5"}]
        self.assertEqual(self.pipeline.generate(begun).text, "9")
        self.assertEqual(self.pipeline.generate(begun, continue_final_message=True).text, "6789")
        chat = self.pipeline.chat()
        self.assertEqual((chat.say("a", answer_start="5").text, chat.messages[-1]["content"]), ("6789", "56789"))

    def test_reasoning(self):
        self.assertEqual(self.pipeline.generate(user("!")).reasoning, "")
        for reply in (
            self.pipeline.generate(user("!"), split_reasoning=True),
            self.pipeline.chat(split_reasoning=True).say("!"),
        ):
            self.assertEqual((reply.reasoning, reply.text), ("ABC", "89"))
        for reply in (
            self.pipeline.generate(user("!"), thinking_budget=2, max_new_tokens=20),
            self.pipeline.chat(thinking_budget=2).say("!", max_new_tokens=20),
        ):
            self.assertEqual(reply.reasoning.strip(), "AB")

    def test_encode_chat(self):
        encode = self.pipeline.tokenizer.encode_chat
        self.assertEqual(encode(user("5"), variables={"cue": "7"}), ids("57"))
        self.assertEqual(encode(user("5"), variables={"cue": "7"}, add_generation_prompt=False), ids("5"))
        self.assertEqual((encode(user("</s>")), encode(user("</s>"), plain_content=True)), ([END], ids("</s>")))
        self.assertEqual(self.pipeline.tokenizer.encode_history(["ab", "c", "d"], 3), ids("bcd"))
        self.use_model(template=CLOSED)
        begun = [*user("a"), {"role": "assistant", "content": "5"}]
        self.assertEqual(self.pipeline.tokenizer.encode_chat(begun, continue_final_message=True), ids("a85"))


if __name__ == "__main__":
    unittest.main()
