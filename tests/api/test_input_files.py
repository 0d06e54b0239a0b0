"""Input formats and a line's settings. Once released, this file is never edited."""

import json
import unittest

import test_commands


class InputFiles(unittest.TestCase):
    setUp = test_commands.Commands.setUp
    run_gradus = test_commands.Commands.run_gradus
    answers = test_commands.Commands.answers

    def test_formats(self):
        for name, text in {"text": "A", "jsonl": '{"prompt": "A"}', "json": '["A"]', "csv": "prompt\nA"}.items():
            output = self.run_gradus("generate", "--input", "-", "--format", name, "--regex", "12", text=text)
            self.assertEqual(output, "12\n")

    def test_settings_and_own_keys(self):
        line = {"prompt": "A", "tools": [], "variables": {}, "options": {"do_sample": True}, "task_id": "T"}
        grammars = {"json_schema": {"const": 12}, "kbnf": "start ::= '12';", "gbnf": 'root ::= "12"', "regex": "12"}
        lines = [line | {key: value} for key, value in grammars.items()]
        answers = self.answers("generate", lines, "--json", "--chat", "--options", "seed=3,distinct_seeds")
        actual = [(each["task_id"], each["seed"], json.loads(each["sequences"][0]["text"])) for each in answers]
        self.assertEqual(actual, [("T", seed, 12) for seed in range(3, 7)])


if __name__ == "__main__":
    unittest.main()
