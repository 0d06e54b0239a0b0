"""The flags that shape a prompt or a grammar. Once released, this file is never edited."""

import json
import unittest

from command_case import CommandCase
from counting_model import COUNT_MESSAGES, END, ids, user

# Left to itself, the model writes the key "a" first.
SCHEMA = {"type": "object", "properties": {"b": {"const": 1}, "a": {"const": 2}}, "required": ["a", "b"]}
SCHEMA |= {"additionalProperties": False}
ONE_TOKEN = ["--options", "max_new_tokens=1"]


class PromptFlags(CommandCase):
    def test_chat_applies_the_template(self):
        self.use_model(template=COUNT_MESSAGES)
        self.assertEqual(self.words("generate", "--prompt", "7", *ONE_TOKEN), ["8"])
        self.assertEqual(self.words("generate", "--prompt", "7", "--chat", *ONE_TOKEN), ["2"])

    def test_what_a_chat_remembers(self):
        self.use_model(template=COUNT_MESSAGES)
        self.assertEqual(self.words("chat", *ONE_TOKEN, text="a\na\n/clear\na\n"), ["2", "4", "2"])
        self.assertEqual(self.words("chat", *ONE_TOKEN, "--system", "S", text="a\n/clear\na\n"), ["3", "3"])
        self.assertEqual(self.words("chat", *ONE_TOKEN, "--max-context-length", "3", text="a\na\n"), ["2", "2"])

    def test_plain_content(self):
        """After the token </think> comes "8", and after the character ">" comes "a"."""
        for flags, generated, chatted, tokens in [
            ([], "8", "a", [END]),
            (["--plain-content"], "a", "a", ids("</s>")),
            (["--no-plain-content"], "8", "8", [END]),
        ]:
            self.assertEqual(self.texts([{"messages": user("</think>")}], *ONE_TOKEN, *flags), [generated])
            self.assertEqual(self.words("chat", *ONE_TOKEN, *flags, text="</think>\n"), [chatted])
            self.assertEqual(self.answers("tokenize", [{"messages": user("</s>")}], *flags)[0]["ids"], tokens)

    def test_strict_schema(self):
        file = self.file("schema.json", json.dumps(SCHEMA))
        for flags, by_file, by_line in [
            ([], "ab", "ba"),
            (["--strict-schema"], "ba", "ba"),
            (["--no-strict-schema"], "ab", "ab"),
        ]:
            for command, prompt in [("generate", ["--prompt", "a"]), ("chat", [])]:
                output = self.run_gradus(command, *prompt, "--json-schema", file, *flags, text="a\n").stdout
                self.assertEqual("".join(json.loads(output)), by_file)
            (text,) = self.texts([{"prompt": "a", "json_schema": SCHEMA}], *flags)
            self.assertEqual("".join(json.loads(text)), by_line)
            (answer,) = self.answers("match", [{"json_schema": SCHEMA, "texts": ['{"a":2,"b":1}']}], *flags)
            self.assertEqual(answer["accepted"], [by_file == "ab"])


if __name__ == "__main__":
    unittest.main()
