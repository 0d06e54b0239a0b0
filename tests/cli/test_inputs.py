"""Input files in each format, and what their lines may carry."""

import csv
import io
import json
import shutil
import unittest
from decimal import Decimal

import test_commands as commands
from test_commands import answers, run, write

setUpModule = commands.setUpModule

SHORT = ("--options", "max_new_tokens=4")
TEXTS = ["ab", 'c, "d"', " e: "]


def from_file(name, content, *flags, command="generate", status=0):
    """The answers, and standard error."""
    path = write(name, content.encode() if isinstance(content, str) else content)
    own = ("--json", *SHORT) if command == "generate" else ()
    output, errors = run(command, "--input", path, *own, *flags, status=status)
    return [json.loads(line) for line in output.splitlines()], errors


def for_prompts(prompts, *flags):
    output, _ = run("generate", "--json", *SHORT, *flags, *(f"--prompt={prompt}" for prompt in prompts))
    return [json.loads(line) for line in output.splitlines()]


def table(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def model_with(name, template):
    """Its tokenizer has a token for each byte, so `tokenize` gives back the very text that it read."""
    folder = commands.FOLDER / name
    if not folder.exists():
        shutil.copytree(commands.MODEL, folder)
        model = {"type": "BPE", "vocab": {f"<0x{i:02X}>": i for i in range(256)}, "merges": [], "byte_fallback": True}
        (folder / "tokenizer.json").write_text(json.dumps({"decoder": {"type": "ByteFallback"}, "model": model}))
        (folder / "chat_template.jinja").write_text(template)
    return folder


class Formats(unittest.TestCase):
    def test_every_format_gives_the_same_prompts(self):
        expected = for_prompts(TEXTS)
        objects = [{"prompt": text} for text in TEXTS]
        lines = "\n".join(map(json.dumps, objects))
        for name, kind, content in [
            ("a.txt", "text", "\r".join(TEXTS) + "\r"),
            ("a.jsonl", "jsonl", lines),
            ("a.ndjson", "jsonl", lines.replace("\n", "\r")),
            ("lines.json", "json", lines),
            ("a.json", "json", json.dumps(objects)),
            ("A.JSON", "json", "\ufeff\n" + json.dumps(objects, indent=2).replace("\n", "\r\n")),
            ("strings.json", "json", json.dumps(TEXTS)),
            ("a.csv", "csv", table([["prompt"], *([text] for text in TEXTS)])),
            ("A.CSV", "csv", "\ufeff" + table([["Prompt"], *([text] for text in TEXTS)], quoting=csv.QUOTE_ALL)),
        ]:
            with self.subTest(name):
                self.assertEqual(from_file(name, content), (expected, ""))
                self.assertEqual(from_file("other.jsonl", content, "--format", kind), (expected, ""))
                self.assertEqual(answers("generate", content.encode(), *SHORT, "--format", kind), expected)

    def test_one_object_on_several_lines_is_one_prompt(self):
        for content in ('{\n "prompt": "ab"\n}\n', '{"prompt": "ab",\n "messages": null}'):
            self.assertEqual(from_file("one.json", content)[0], for_prompts(["ab"]))

    def test_text_that_looks_like_json(self):
        for text in ("[a] b", "[1, 2]", "{a} b"):
            self.assertEqual(from_file("a.list", text), (for_prompts([text]), ""))
        for text in ('{"prompt": "a"}', '["a", "b"]', "["):
            self.assertEqual(from_file("a.list", text, "--format", "text"), (for_prompts([text]), ""))
        self.assertIn("--format json", from_file("a.list", '["a", "b"]', status=1)[1])
        results, errors = from_file("a.txt", '["a", "b"]')
        self.assertEqual(results, for_prompts(['["a", "b"]']))
        self.assertIn("--format json", errors)

    def test_what_is_not_its_format_is_an_error_with_the_line(self):
        for name, content, causes in [
            ("a.json", "{'prompt': 'a'}", ["line 1", "not valid JSON"]),
            ("a.json", '\n\n["a",\n "b",\n]', ["line 5", "not valid JSON"]),
            ("a.json", "ab\nc\n", ["line 1", "not valid JSON"]),
            ("a.json", '["a"]\0["b"]', ["NUL"]),
            ("a.json", '["a", 5]', ["item 2", "not a JSON object"]),
            ("a.jsonl", '{"prompt": "a"}\0{"prompt": "b"}', ["line 1", "NUL"]),
            ("a.jsonl", '[\n{"prompt": "a"}\n]', ["line 1", "--format json"]),
            ("a.jsonl", '[{"prompt": "a"}]', ["line 1", "--format json"]),
            ("a.csv", "question,answer\na,b\n", ["line 1", "column named prompt"]),
            ("a.csv", "prompt,Prompt\na,b\n", ["line 1", "two columns"]),
            ("a.csv", 'id,prompt\r\n1,"a\r\nb"\r\n2,c, d\r\n', ["line 4", "3 cells"]),
            ("a.csv", 'prompt\na\n"b\nc\n', ["line 3", "not closed"]),
            ("a.csv", 'prompt\n"a" b\n"c"\n', ["line 2", "closing quote"]),
            ("a.csv", "prompt\ncafé\n".encode("cp1252"), ["line 2", "UTF-8"]),
        ]:
            with self.subTest(content):
                results, errors = from_file(name, content, status=1)
                for cause in causes:
                    self.assertIn(cause, errors + "".join(result.get("error", "") for result in results))

    def test_the_rows_before_a_broken_one_are_answered(self):
        self.assertEqual(from_file("a.csv", 'prompt\na\nb\n"c', status=1)[0], for_prompts("ab"))

    def test_nothing_is_lost_after_a_nul_in_a_schema(self):
        schema = write("schema.json", b'{"const": 1}\0{"const": 2}')
        self.assertIn("NUL", run("generate", "--prompt", "a", "--json-schema", schema, status=1)[1])

    def test_a_line_end_that_two_reads_divide_is_one(self):
        results, _ = from_file("a.jsonl", " " * 16383 + "\r\n{}", status=1)
        self.assertIn("line 2: ", results[0]["error"])


class Tables(unittest.TestCase):
    def read(self, name, content):
        output, _ = run("tokenize", "--input", write(name, content.encode()), model=model_with("bytes", ""))
        return [{k: v for k, v in json.loads(line).items() if k != "ids"} for line in output.splitlines()]

    def test_cells_are_what_python_wrote(self):
        texts = ["one\ntwo", "one\r\n\r\ntwo", ' "é", ; \t | ', "trailing: ", "007"]
        expected = [{"n": f"0{i}", "text": text} for i, text in enumerate(texts)]
        for name, delimiter in (("a.csv", ","), ("a.csv", ";"), ("a.csv", "\t"), ("a.tsv", "\t"), ("a.csv", "|")):
            content = table([["n", "text"], *(row.values() for row in expected)], delimiter=delimiter)
            self.assertEqual(self.read(name, content), expected)

    def test_tables_as_people_and_spreadsheets_write_them(self):
        expected = [{"n": "1", "text": 'a 5" nail'}, {"n": "", "text": "b, c"}]
        for content in (
            'n,text\n1,a 5" nail\n,"b, c"',
            'n, TEXT\r1, a 5" nail \r, "b, c"\r',
            'sep=;\nn;text;;\n1;a 5" nail;;\n;;;\n\n;b, c\n',
            'My prompts,\n\nn,text\n1,a 5" nail,\nn,text\n,"b, c"\n',
        ):
            self.assertEqual(self.read("a.csv", content), expected, content)
        self.assertEqual(self.read("a.tsv", "text\nb, c\n"), [{"text": "b, c"}])
        self.assertEqual(self.read("a.csv", ",text\n0,a\n"), [{"column 1": "0", "text": "a"}])

    def test_cells_hold_lists_and_objects_as_json(self):
        lines = [
            {"prompt": "a", "options": {"max_new_tokens": 1}},
            {"ids": [5, 6], "options": "max_new_tokens=2"},
            {"messages": [{"role": "user", "content": "b"}], "json_schema": {"const": 12}},
        ]
        names = ["prompt", "ids", "messages", "options", "json_schema"]
        rows = [[line.get(name, "") for name in names] for line in lines]
        cells = [[cell if isinstance(cell, str) else json.dumps(cell) for cell in row] for row in rows]
        self.assertEqual(from_file("a.csv", table([names, *cells]))[0], answers("generate", lines, *SHORT))

    def test_score_and_match_read_tables_too(self):
        scored, _ = from_file("a.csv", "prompt,continuation\nab,cd\n", command="score")
        self.assertEqual(scored, answers("score", [{"prompt": "ab", "continuation": "cd"}]))
        (matched,), _ = from_file("a.csv", table([["regex", "texts"], ["a+", '["aa", "b"]']]), command="match")
        self.assertEqual(matched["accepted"], [True, False])


class Lines(unittest.TestCase):
    def test_own_keys_are_copied_and_null_is_absent(self):
        own = {"task_id": "t/0", "custom_id": 7, "idx": 1, "option1": None, "meta": {"a": [1, {}, [], 'b":'], "c": 0.5}}
        line = own | {"prompt": "ab", "messages": None, "options": None, "regex": None, "seed": None}
        self.assertEqual(answers("generate", [line], *SHORT), [own | for_prompts(["ab"])[0]])
        (failed,) = answers("generate", [own], status=1)
        self.assertEqual(failed, own | {"error": failed["error"]})
        for command, line in {
            "score": {"prompt": "a", "continuation": "b"},
            "tokenize": {"text": "a"},
            "match": {"regex": "a", "texts": []},
        }.items():
            self.assertLessEqual(own.items(), answers(command, [own | line])[0].items())

    def test_a_line_may_continue_its_last_message(self):
        line = {"messages": [{"role": "user", "content": "a"}, {"role": "assistant", "content": "b"}]}
        (begun,) = answers("tokenize", [line | {"continue_final_message": True}])
        self.assertEqual(begun["ids"], commands.TOKENIZER.encode("<s>user:a|assistant:b").ids)
        self.assertEqual(
            answers("generate", [line | {"continue_final_message": True}], *SHORT),
            answers("generate", [{"ids": begun["ids"]}], *SHORT),
        )
        (idle,) = answers("generate", [{"prompt": "a", "continue_final_message": True}], status=1)
        self.assertIn("continue_final_message has no effect", idle["error"])

    def test_content_stays_text_in_a_chat_and_on_request(self):
        line = {"messages": [{"role": "user", "content": "<eot>"}]}
        self.assertIn(2, answers("tokenize", [line])[0]["ids"])
        plain = answers("tokenize", [line], "--plain-content")[0]["ids"]
        self.assertEqual((plain[0], 2 in plain), (3, False))
        self.assertIn(f"tokens in {len(plain)} ", run("chat", "--stats", *SHORT, lines=["<eot>"])[1])
        self.assertIn(
            f"tokens in {len(plain) - 2} ", run("chat", "--stats", "--no-plain-content", *SHORT, lines=["<eot>"])[1]
        )

    def test_top_logprobs_begin_with_the_greedy_token_and_agree_with_score(self):
        (line,) = answers("generate", [{"ids": [5, 6], "options": {"top_logprobs": 3}}], *SHORT)
        (found,) = line["sequences"]
        chosen = [
            {"id": token, "logprob": logprob} for token, logprob in zip(found["ids"], found["logprobs"], strict=True)
        ]
        self.assertEqual([(len(best), best[0]) for best in found["top_logprobs"]], [(3, each) for each in chosen])
        (scored,) = answers("score", [{"prompt": [5, 6], "continuation": found["ids"]}], "--options", "top_logprobs=3")
        self.assertEqual(scored["top_logprobs"], found["top_logprobs"])

    def test_numbers_keep_all_their_digits(self):
        line = (
            '{"id": 123456789012345678901234567890, "n": [-98765432109876543210, 0.10000000000000000001], "ids": [5]}'
        )
        expected = json.loads(line, parse_float=Decimal)
        for name, content in (("a.jsonl", line), ("a.json", f"[{line}]")):
            output, _ = run("generate", "--json", *SHORT, "--input", write(name, content.encode()))
            actual = json.loads(output, parse_float=Decimal)
            self.assertEqual((actual["id"], actual["n"]), (expected["id"], expected["n"]))

    def test_a_key_that_may_be_meant_for_the_command_is_an_error(self):
        causes = {
            "option": "'options'",
            "optoins": "'options'",
            "Regex": "'regex'",
            "json-schema": "'json_schema'",
            "tool": "'tools'",
            "temperature": "use 'options'",
            "seed": "use 'options'",
            "enable_thinking": "use 'variables'",
            "sequences": "rename",
        }
        results = answers("generate", [{"prompt": "a", key: 1} for key in causes], status=1)
        for result, cause in zip(results, causes.values(), strict=True):
            self.assertIn(cause, result["error"])

    def test_options_as_an_object(self):
        options = {
            "max_new_tokens": 9,
            "do_sample": True,
            "seed": 2**64 - 1,
            "stop_strings": ['",', "\n"],
            "top_k": None,
        }
        text = f'max_new_tokens=9,do_sample,seed={2**64 - 1},stop_strings=["\\",","\\n"]'
        first, second = answers("generate", [{"prompt": "a", "options": each} for each in (options, text)])
        self.assertEqual((first, first["seed"]), (second, 2**64 - 1))
        loose = options | {"max_new_tokens": 9.0, "do_sample": "true", "seed": str(2**64 - 1)}
        self.assertEqual(answers("generate", [{"prompt": "a", "options": loose}]), [first])
        bad = {"top_q": {"top_q": 1}, "an object": [1], "stop_strings": {"stop_strings": {}}, "a,b": {"a,b": 1}}
        results = answers("generate", [{"prompt": "a", "options": each} for each in bad.values()], status=1)
        for result, cause in zip(results, bad, strict=True):
            self.assertIn(cause, result["error"])

    def test_a_line_s_grammar_replaces_that_of_the_flags(self):
        own = [{"json_schema": {"const": 12}}, {"kbnf": "start ::= 'k';"}, {"gbnf": 'root ::= "g"'}, {}]
        own += [{"regex": f"r{i % 20}"} for i in range(41)]
        results = answers("generate", [{"prompt": "a"} | each for each in own], "--regex", "flag")
        texts = [result["sequences"][0]["text"].strip() for result in results]
        self.assertEqual(texts, ["12", "k", "g", "flag", *(f"r{i % 20}" for i in range(41))])
        lines = [{"prompt": "a"} | each for each in ({"regex": "a{9}"}, {}, {"regex": "("}, {"regex": "a", "kbnf": ""})]
        cut, free, broken, both = answers("generate", lines, *SHORT, status=1)
        self.assertEqual((cut["sequences"][0]["complete"], free), (False, for_prompts("a")[0]))
        self.assertEqual(("line 3: " in broken["error"], "exactly one" in both["error"]), (True, True))

    def test_a_schema_is_strict_by_flag_and_by_default_on_a_line(self):
        schema = {"type": "object", "properties": {"b": {"const": 1}, "a": {"const": 2}}, "required": ["a", "b"]}
        line = {"json_schema": schema, "texts": ['{"b":1,"a":2}', '{"a":2,"b":1}', '{"b":1,"a":2,"c":3}']}
        self.assertEqual(answers("match", [line])[0]["accepted"], [True, True, True])
        self.assertEqual(answers("match", [line], "--strict-schema")[0]["accepted"], [True, False, False])

        def first_keys(line, *flags):
            (result,) = answers("generate", [line], "--options", "do_sample,seed=1,num_return_sequences=16", *flags)
            texts = ["".join(each["text"].split()) for each in result["sequences"]]
            return {text[2] for text in texts if len(text) > 2}

        file = write("ordered.json", json.dumps(schema).encode())
        plain, own = {"prompt": "a"}, {"prompt": "a", "json_schema": schema}
        self.assertEqual([first_keys(own), first_keys(plain, "--json-schema", file, "--strict-schema")], [{"b"}] * 2)
        self.assertTrue(first_keys(own, "--no-strict-schema") - {"b"})
        self.assertTrue(first_keys(plain, "--json-schema", file) - {"b"})
        self.assertIn("--json-schema", run("generate", "--prompt", "a", "--strict-schema", status=1)[1])

    def test_a_schema_with_no_keyword_gives_a_warning(self):
        for schema, warns in (({"age": "integer"}, True), ({"type": "integer"}, False)):
            file = write("schema.json", json.dumps(schema).encode())
            _, errors = run("generate", "--prompt", "a", "--json-schema", file, *SHORT, "--json")
            self.assertEqual("warning" in errors, warns)

    def test_tools_and_variables_reach_the_template(self):
        model = shutil.copytree(commands.MODEL, commands.FOLDER / "tools")
        template = "{{ tools[0].name }}:{{ 'a' if enable_thinking else 'b' }}:{{ messages[0].content }}"
        (model / "chat_template.jinja").write_text(template)
        extras = {"tools": [{"name": "add"}], "variables": {"enable_thinking": True}}
        chat = {"messages": [{"role": "user", "content": "hi"}]}
        self.assertEqual(answers("tokenize", [chat | extras], model=model)[0]["text"], "add:a:hi")
        lines = [chat | extras, {"prompt": "hi"} | extras, chat | {key: json.dumps(extras[key]) for key in extras}]
        self.assertEqual(answers("generate", lines, "--chat", *SHORT, model=model), for_prompts(["add:a:hi"] * 3))
        self.assertIn("--chat", answers("generate", lines[1:2], status=1)[0]["error"])
        self.assertIn("no effect", answers("tokenize", [{"text": "a"} | extras], status=1)[0]["error"])


if __name__ == "__main__":
    unittest.main()
