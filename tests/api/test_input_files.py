"""The formats of an input file. Once released, this file is never edited."""

import json
import unittest

from command_case import CommandCase
from counting_model import LOGPROBS, ids

FORMATS = {"text": "5\n7\n", "jsonl": '{"prompt": "5"}\n{"prompt": "7"}\n', "json": '["5", "7"]', "csv": "prompt\n5\n7"}


class InputFiles(CommandCase):
    def test_the_flag_names_the_format(self):
        for name, text in FORMATS.items():
            self.assertEqual(self.words("generate", "--input", "-", "--format", name, text=text), ["6789", "89"])

    def test_the_flag_wins_over_the_extension(self):
        file = self.file("prompts.csv", "1,5\n7\n")
        self.assertEqual(self.words("generate", "--input", file, "--format", "text"), ["6789", "89"])

    def test_the_extension_names_the_format(self):
        others = {"ndjson": FORMATS["jsonl"], "tsv": "prompt\tid\n5\t1\n7\t2\n"}
        for extension, text in (FORMATS | others).items():
            self.assertEqual(self.words("generate", "--input", self.file(f"prompts.{extension}", text)), ["6789", "89"])

    def test_the_other_commands_take_the_flag(self):
        def answer(command, table):
            return json.loads(self.run_gradus(command, "--input", "-", "--format", "csv", text=table).stdout)

        self.assert_near(answer("score", "prompt,continuation\n5,6x")["logprobs"], LOGPROBS[:2])
        self.assertEqual(answer("tokenize", "text\nab")["ids"], ids("ab"))
        self.assertEqual(answer("match", 'regex,texts\na,"[""a"", ""b""]"')["accepted"], [True, False])


if __name__ == "__main__":
    unittest.main()
