"""The keys of a line that are new in 0.2.0. Once released, this file is never edited."""

import json
import unittest

from command_case import CommandCase
from counting_model import ids, user

TOOLS = [{"type": "function", "function": {"name": "f", "description": "7"}}]


class Lines(CommandCase):
    def test_a_line_s_options_win_over_the_flag(self):
        lines = [{"prompt": "5", "options": each} for each in (None, {"max_new_tokens": 2}, "max_new_tokens=3")]
        self.assertEqual(self.texts(lines, "--options", "max_new_tokens=1"), ["6", "67", "678"])

    def test_a_line_s_grammar_wins_over_the_flag(self):
        grammars = {"json_schema": {"const": 1}, "kbnf": "start ::= '2';", "gbnf": 'root ::= "3"', "regex": "4"}
        lines = [{"prompt": "a"}, *({"prompt": "a", key: value} for key, value in grammars.items())]
        self.assertEqual([json.loads(text) for text in self.texts(lines, "--regex", "0")], [0, 1, 2, 3, 4])

    def test_the_template_gets_tools_and_variables(self):
        self.use_model(template="{{ messages[0].content }}{{ tools[0].function.description if tools }}{{ cue }}")
        settings = [{}, {"tools": TOOLS}, {"variables": {"cue": "8"}}]
        lines = [{"messages": user("5")} | each for each in settings]
        self.assertEqual(self.texts(lines), ["6789", "89", "9"])
        self.assertEqual(self.texts([{"prompt": "5"} | each for each in settings], "--chat"), ["6789", "89", "9"])
        self.assertEqual([each["ids"] for each in self.answers("tokenize", lines)], [ids("5"), ids("57"), ids("58")])

    def test_continue_final_message(self):
        self.use_model(template="{% for message in messages %}{{ message.content }}8{% endfor %}")
        line = {"messages": [*user("a"), {"role": "assistant", "content": "5"}]}
        self.assertEqual(self.texts([line, line | {"continue_final_message": True}]), ["9", "6789"])

    def test_own_keys_are_copied(self):
        own = {"id": 2**70, "x_note": {"any": [1, "thing"]}}
        for command, line in {
            "generate": {"prompt": "5"},
            "score": {"prompt": "5", "continuation": "6"},
            "tokenize": {"text": "5"},
            "match": {"regex": "5", "texts": ["5"]},
        }.items():
            (answer,) = self.answers(command, [line | own])
            self.assertEqual({key: answer[key] for key in own}, own)


if __name__ == "__main__":
    unittest.main()
