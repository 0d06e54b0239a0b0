"""The routes, through the openai SDK, on a tiny checkpoint and on a model that follows a script."""

import json
import subprocess
import tempfile
import unittest
from pathlib import Path

import openai
import pydantic
from servers import BIN, CHARACTERS, HERE, Server, essence, script, serve, tiny_model, tool, user, whole_and_streamed

ENGINE_OPTIONS = {"threads": 2, "bucket_width": 8, "use_cache": False, "trim_logits": False} | dict.fromkeys(
    ["kv_cache_fp8", "kv_cache_f16", "static_shapes", "reuse_cache", "use_graphs", "limit_graphs"], True
)


def setUpModule():
    global MODEL, TINY, SCRIPTED
    MODEL = tiny_model(Path(unittest.enterModuleContext(tempfile.TemporaryDirectory())))
    TINY = unittest.enterModuleContext(serve(MODEL))
    markers = ["<think>", "</think>", "<tool_call>", "</tool_call>"]
    SCRIPTED = unittest.enterModuleContext(Server(BIN / "scripted_server", HERE / "tools.jinja", *markers))


def command_line(command, line, *flags):
    arguments = [BIN / "gradus", command, "--model", MODEL, "--input", "-", *flags]
    return json.loads(subprocess.run(arguments, input=json.dumps(line), capture_output=True, text=True).stdout)


def complete(**request):
    return TINY.client.completions.create(model="model", **request)


def ids_of(text):
    return [4 + CHARACTERS.index(character) for character in text]


class Completions(unittest.TestCase):
    def test_options_give_transformers_tokens(self):
        lines = (HERE.parent / "parity" / "expected" / "option_mixes.jsonl").read_text().splitlines()
        cases = [case for case in map(json.loads, lines) if case["model"] == "llama"][:30]
        self.assertTrue(cases)
        for case in cases:
            with self.subTest(case["options"]), serve(MODEL, "--options", case["options"]) as server:
                request = {"prompt": case["prompts"], "logprobs": 0, "do_sample": "do_sample" in case["options"]}
                if request["do_sample"] and "top_k" not in case["options"]:
                    request["top_k"] = 50  # The default of transformers, which the API does not have.
                status, body, _ = server.call("/v1/completions", request)
                self.assertEqual(status, 200, body)
                pieces = ["<pad>", "</s>", "<eot>", "<s>", *CHARACTERS]
                expected = [[pieces[i] for i in each["ids"]] for sequences in case["expected"] for each in sequences]
                self.assertEqual([choice["logprobs"]["tokens"] for choice in body["choices"]], expected)

    def test_fields_mean_the_options_of_generate(self):
        for fields, options in [
            ({"seed": 3, "n": 3, "top_p": 0.9}, "do_sample,top_k=0,seed=3,num_return_sequences=3,top_p=0.9"),
            ({"temperature": 0, "logit_bias": {"9": 3}}, "sequence_bias=[[[9],3]]"),
            ({"temperature": 0, "frequency_penalty": 1.5}, "frequency_penalty=1.5"),
            ({"n": 2, "extra_body": {"num_beams": 3}}, "num_beams=3,num_return_sequences=2"),
            ({"seed": 1, "extra_body": {"top_k": 4, "min_p": 0.1}}, "do_sample,seed=1,top_k=4,min_p=0.1"),
        ]:
            line = command_line("generate", {"prompt": "ab"}, "--json", "--options", options + ",max_new_tokens=16")
            texts = [choice.text for choice in complete(prompt="ab", **fields).choices]
            self.assertEqual(texts, [each["text"] for each in line["sequences"]])

    def test_a_drawn_seed_repeats_the_reply(self):
        first, second = complete(prompt="ab"), complete(prompt="ab")
        self.assertNotEqual(first.seed, second.seed)
        self.assertEqual(complete(prompt="ab", seed=first.seed).choices, first.choices)

    def test_greedy_choices_are_alike(self):
        (one,) = complete(prompt="ab", temperature=0).choices
        self.assertEqual([each.text for each in complete(prompt="ab", temperature=0, n=2).choices], [one.text] * 2)

    def test_a_stop_is_left_out_of_a_whole_text_and_of_a_stream(self):
        request = {"prompt": ["ab", "cd"], "seed": 5, "max_tokens": 30, "extra_body": {"ignore_eos": True}}
        free = [choice.text for choice in complete(**request).choices]
        stop = free[0][10:13]
        expected = [(text.split(stop)[0], "stop" if stop in text else "length") for text in free]
        self.assertEqual([(each.text, each.finish_reason) for each in complete(stop=stop, **request).choices], expected)
        chunks = [chunk.choices[0] for chunk in complete(stop=[stop], stream=True, **request)]
        streams = [[chunk for chunk in chunks if chunk.index == index] for index in range(2)]
        self.assertEqual([("".join(c.text for c in each), each[-1].finish_reason) for each in streams], expected)

    def test_an_echo_has_the_scores_of_the_prompt_even_once_it_is_cached(self):
        text = "the quick brown fox jumps over the lazy dog, and then it runs back again"
        expected = command_line("score", {"prompt": text[0], "continuation": text[1:]})["logprobs"]
        for _ in range(2):
            reply = complete(prompt=[ids_of(text), ids_of("a")], echo=True, logprobs=2, max_tokens=1, temperature=0)
            first, second = (choice.logprobs for choice in reply.choices)
            self.assertEqual(first.token_logprobs[:-1], [None, *expected])
            self.assertEqual(first.tokens[:-1], list(text))
            self.assertEqual(first.text_offset, list(range(len(text) + 1)))
            self.assertEqual(first.token_logprobs[-1], max(first.top_logprobs[-1].values()))
            self.assertTrue(reply.choices[0].text.startswith(text))
            self.assertEqual(len(second.tokens), 2)
            self.assertGreater(reply.usage.prompt_tokens_details.cached_tokens, 0)
        (alone,) = complete(prompt=text, echo=True, logprobs=0, max_tokens=0).choices
        self.assertEqual((alone.text, alone.logprobs.token_logprobs), (text, [None, *expected]))


class Chat(unittest.TestCase):
    def test_a_reply_is_that_of_generate(self):
        messages = [{"role": "system", "content": "be"}, *user("hi")]
        options = "do_sample,top_k=0,seed=2,max_new_tokens=12,num_return_sequences=2,top_logprobs=3"
        line = command_line("generate", {"messages": messages}, "--json", "--options", options)
        sent = [{"role": "developer", "content": [{"type": "text", "text": "be"}]}, *user("hi")]
        request = {"seed": 2, "max_completion_tokens": 12, "n": 2, "logprobs": True, "top_logprobs": 3, "user": "me"}
        reply = whole_and_streamed(TINY.client, messages=sent, **request)
        for choice, expected in zip(reply.choices, line["sequences"], strict=True):
            self.assertEqual(choice.message.content, expected["text"])
            shown = [value for i, value in zip(expected["ids"], expected["logprobs"], strict=True) if i > 3]
            self.assertEqual([entry.logprob for entry in choice.logprobs.content], shown)
            self.assertEqual(bytes(b for e in choice.logprobs.content for b in e.bytes).decode(), expected["text"])
            self.assertEqual({len(entry.top_logprobs) for entry in choice.logprobs.content}, {3})
        self.assertEqual(reply.usage.completion_tokens, sum(len(each["ids"]) for each in line["sequences"]))

    def test_content_stays_text(self):
        def length(text):
            return TINY.client.chat.completions.create(model="model", messages=user(text), max_tokens=1).usage

        self.assertEqual(length("<eot>").prompt_tokens, length("(eot)").prompt_tokens)

    def test_even_a_random_model_keeps_to_schemas(self):
        class Answer(pydantic.BaseModel):
            done: bool

        calls = {"tools": [tool("f", "d", flag={"type": "boolean"})], "tool_choice": "required"}
        for seed in range(5):
            request = {"messages": user("hi"), "seed": seed, "max_tokens": 450}
            parsed = TINY.client.chat.completions.parse(model="model", response_format=Answer, **request)
            self.assertIsInstance(parsed.choices[0].message.parsed, Answer)
            (choice,) = whole_and_streamed(TINY.client, parallel_tool_calls=False, **calls, **request).choices
            ((name, arguments),) = essence(choice)[2]
            self.assertEqual((name, type(json.loads(arguments)["flag"])), ("f", bool))
        self.assertGreater(TINY.metric("accepted_tokens_total"), 0)


class Tools(unittest.TestCase):
    TOOLS = [tool("f", x={"type": "integer"}), tool("g", y={"type": "string"})]
    F = '<tool_call>\n{"name": "f", "arguments": {"x": 1}}\n</tool_call>'
    G = '<tool_call>{"name": "g", "arguments": {"y": "é\\""}}</tool_call>'

    def reply(self, text, **request):
        self.whole = whole_and_streamed(SCRIPTED.client, messages=script(text), temperature=0, **request)
        return essence(self.whole.choices[0])

    def test_reasoning_content_and_calls(self):
        calls = [("f", '{"x": 1}'), ("g", '{"y": "é\\""}')]
        reply = self.reply(f"<think>\nHm é\n</think>\n\nSo:\n{self.F}\n{self.G}", tools=self.TOOLS)
        self.assertEqual(reply, ("Hm é", "So:", calls, "tool_calls"))
        message = self.whole.choices[0].message
        self.assertEqual((message.reasoning, len({call.id for call in message.tool_calls})), ("Hm é", 2))
        self.assertEqual(self.whole.usage.completion_tokens_details.reasoning_tokens, 8)
        self.assertEqual(self.reply(self.F, tools=self.TOOLS), (None, None, calls[:1], "tool_calls"))
        self.assertEqual(self.reply("<think>a</think>b", tools=self.TOOLS), ("a", "b", [], "stop"))
        self.assertEqual(self.reply("<think>abc", tools=self.TOOLS, max_tokens=3), ("ab", "", [], "length"))

    def test_arguments_are_held_to_their_schema(self):
        wrong = self.F.replace("1}", '"12"}')
        self.assertEqual(self.reply(wrong, tools=self.TOOLS)[2], [("f", '{"x": 12}')])

    def test_tool_choice(self):
        self.assertEqual(self.reply(self.F, tools=self.TOOLS, tool_choice="none"), (None, self.F, [], "stop"))
        self.assertEqual(self.reply("So" + self.F, tools=self.TOOLS, tool_choice="required")[1], None)
        self.assertEqual(len(self.reply(self.F * 2, tools=self.TOOLS, parallel_tool_calls=False)[2]), 1)
        named = {"type": "function", "function": {"name": "f"}}
        either = self.F.replace('"f"', '"gf"')
        self.assertEqual(self.reply(either, tools=self.TOOLS, tool_choice=named)[2], [("f", '{"x": 1}')])

    def test_a_call_that_is_cut_off_says_so(self):
        self.assertEqual(self.reply(self.F, tools=self.TOOLS, max_tokens=32)[2:], ([("f", '{"x')], "length"))
        self.assertEqual(self.reply(self.F, tools=self.TOOLS, stop="x")[2:], ([("f", '{"')], "length"))

    def test_a_format_waits_for_the_reasoning_which_a_budget_ends(self):
        opened = {"chat_template_kwargs": {"open_reasoning": True}}
        request = {"response_format": {"type": "json_object"}}
        self.assertEqual(self.reply("abcd</think>So{}", extra_body=opened, **request)[:2], ("abcd", "{}"))
        budget = opened | {"thinking_budget": 2}
        self.assertEqual(self.reply("abcd</think>So{}", extra_body=budget, **request)[:2], ("ab", "{}"))


class Others(unittest.TestCase):
    def test_a_request_decides_whether_it_samples_before_the_defaults_do(self):
        for defaults, request in [
            ("temperature=0.7,top_k=5", {"extra_body": {"num_beams": 2}}),
            ("do_sample=false", {"temperature": 1.5, "seed": 1}),
        ]:
            with serve(MODEL, "--options", defaults) as server:
                reply = server.client.completions.create(model="model", prompt="abc", **request)
            self.assertEqual(reply.choices[0].text, complete(prompt="abc", **request).choices[0].text)

    def test_models(self):
        self.assertEqual([each.id for each in TINY.client.models.list()], ["model"])
        self.assertEqual(TINY.client.models.retrieve("model").max_model_len, 512)
        self.assertRaises(openai.NotFoundError, TINY.client.models.retrieve, "other")
        self.assertRaises(openai.NotFoundError, TINY.client.completions.create, model="other", prompt="a")

    def test_a_model_is_found_under_a_name_that_its_address_must_escape(self):
        name = "my models/café 100%"
        with Server(BIN / "gradus", "serve", "--model", MODEL, "--name", name, "--port", "0") as server:
            self.assertEqual(server.client.models.retrieve(name).id, name)

    def test_every_chunk_has_a_usage_if_one_is_asked_for(self):
        request = {"prompt": "a", "max_tokens": 3, "stream": True, "extra_body": {"ignore_eos": True}}
        *chunks, last = (each.to_dict() for each in complete(stream_options={"include_usage": True}, **request))
        self.assertEqual({chunk["usage"] for chunk in chunks}, {None})
        self.assertEqual((last["choices"], last["usage"]["completion_tokens"]), ([], 3))
        self.assertNotIn("usage", next(iter(complete(**request))).to_dict())

    def test_bookkeeping_changes_nothing(self):
        request = {"model": "model", "messages": user("a"), "seed": 1, "max_tokens": 5}
        fields = {"user": "a", "store": False, "metadata": {"a": "b"}, "service_tier": "auto", "safety_identifier": "a"}
        fields |= {"prompt_cache_key": "a", "prompt_cache_retention": "24h", "prompt_cache_options": {"ttl": "30m"}}
        create = TINY.client.chat.completions.create
        self.assertEqual(create(**request, **fields).choices, create(**request).choices)

    def test_the_tokenizer(self):
        self.assertEqual(TINY.call("/tokenizer_info")[1]["eos_token"], "</s>")
        ids = TINY.call("/tokenize", {"prompt": "aé</s>", "add_special_tokens": False})[1]["tokens"]
        self.assertEqual(ids, [*ids_of("aé"), 1])
        self.assertEqual(TINY.call("/detokenize", {"tokens": ids})[1], {"prompt": "aé</s>"})

    def test_metrics_count(self):
        names = ["generated_tokens_total", "prompt_tokens_total", 'time_to_first_token_seconds_bucket{le="+Inf"}']
        with serve(MODEL) as server:  # The shared one may still be counting a stream that another test left.
            for expected in [7, 3, 1], [14, 6, 2]:
                server.call("/v1/completions", {"prompt": "abc", "max_tokens": 7, "ignore_eos": True})
                self.assertEqual([server.metric(name) for name in names], expected)

    def test_a_bad_request_is_a_400_that_names_its_cause(self):
        chat = {"messages": user("a")}
        call = {"role": "assistant", "tool_calls": [{"function": {"name": "f", "arguments": "{"}}]}
        for path, body, cause in [
            ("chat/completions", b"{", "not valid JSON"),
            ("chat/completions", b'{"messages": "\xff"}', "not valid JSON"),
            ("chat/completions", b"[" * 1000, "nested"),
            ("chat/completions", [], "object"),
            ("chat/completions", {}, "messages"),
            ("chat/completions", {str(i): 0 for i in range(5000)}, "members"),
            ("chat/completions", {"messages": [{"role": "nobody", "content": ""}]}, "no such role"),
            ("chat/completions", {"messages": user([{"type": "image_url"}])}, "messages[0]"),
            ("chat/completions", {"messages": [call]}, "arguments"),
            ("chat/completions", chat | {"temprature": 1}, "temprature"),
            ("chat/completions", chat | {"temperature": "hot"}, "temperature"),
            ("chat/completions", chat | {"top_p": 2, "stream": True}, "top_p"),
            *(("chat/completions", chat | {name: value}, f"{name}: tunes") for name, value in ENGINE_OPTIONS.items()),
            ("chat/completions", chat | {"max_tokens": 0}, "max_tokens"),
            ("chat/completions", chat | {"max_tokens": 1, "max_new_tokens": 2}, "max_new_tokens"),
            ("chat/completions", chat | {"logit_bias": {"999": 1}}, "999"),
            ("chat/completions", chat | {"stop": ["a"] * 65}, "stop"),
            ("chat/completions", chat | {"n": 65}, "max_choices"),
            ("chat/completions", chat | {"num_beams": 65}, "max_choices"),
            ("chat/completions", chat | {"tool_choice": "required"}, "no tools"),
            ("chat/completions", chat | {"tool_choice": {"type": "allowed_tools"}}, "tool_choice.type"),
            ("chat/completions", chat | {"response_format": {"type": "json_schema"}}, "schema"),
            ("completions", {"prompt": ["a"] * 33, "n": 2}, "max_choices"),
            ("completions", {"prompt": [67]}, "token id"),
            ("completions", {"prompt": ""}, "no tokens"),
            ("completions", {"prompt": "a", "suffix": "b"}, "suffix"),
        ]:
            status, answer, _ = TINY.call("/v1/" + path, body)
            self.assertEqual(status, 400, (body, answer))
            self.assertEqual(list(answer["error"]), ["message", "type", "param", "code"])
            self.assertIn(cause, answer["error"]["message"])
        self.assertEqual([TINY.call(path)[0] for path in ("/none", "/tokenize", "/health?x")], [404, 405, 200])

    def test_a_prompt_is_never_cut(self):
        with self.assertRaises(openai.BadRequestError) as caught:
            TINY.client.chat.completions.create(model="model", messages=user("a" * 512), stream=True)
        self.assertEqual(caught.exception.code, "context_length_exceeded")
        reply = complete(prompt="a" * 510, extra_body={"ignore_eos": True})
        self.assertEqual((reply.usage.total_tokens, reply.choices[0].finish_reason), (513, "length"))


if __name__ == "__main__":
    unittest.main()
