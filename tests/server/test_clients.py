"""Clients with heavy packages, and the templates that the trl package carries. `run_clients` runs this; CI does not."""

import importlib.util
import json
import os
import tempfile
import unittest
from pathlib import Path

os.environ |= {"HF_HUB_DISABLE_TELEMETRY": "1", "HF_DATASETS_OFFLINE": "1", "LANGSMITH_TRACING": "false"}

import huggingface_hub
import langchain_openai
import lm_eval
from servers import BIN, Server, essence, script, serve, tool, user, whole_and_streamed
from test_published import SMALL, Address, Person
from transformers.utils.chat_template_utils import render_jinja_template

QUESTIONS = [
    ("The capital of France is", ["Paris", "a city in Spain", "naïve 🦊"]),
    ("Water freezes when it gets", ["cold", "very hot indeed", "blue"]),
    ("One, two, three, four, five, six, seven, eight, nine, ten. " * 6 + "One,", ["two", "nine", "two, three, four"]),
]
TOOLS = [tool("find", "Finds", city={"type": "string"}), tool("add", "Adds", terms={"type": "array"})]
CALLS = [("find", {"city": 'Zü"rich'}), ("add", {"terms": [1, 2.5]})]


class Clients(unittest.TestCase):
    def test_langchain_gets_structured_output(self):
        with serve(SMALL) as server:
            chat = langchain_openai.ChatOpenAI(model="model", base_url=server.url, api_key="none", temperature=0)
            question = "Marie Curie, aged 36, lives in Paris. Give her name, age and address as JSON."
            expected = Person(name="Marie Curie", age=36, address=Address(city="Paris"))
            self.assertEqual(chat.with_structured_output(Person).invoke(question), expected)
            self.assertEqual("".join(chunk.content for chunk in chat.stream("Hi")), chat.invoke("Hi").content)

    def test_lm_eval_scores_as_with_transformers(self):
        data = Path(self.enterContext(tempfile.TemporaryDirectory()), "questions.jsonl")
        data.write_text("".join(json.dumps({"text": text, "choices": each}) + "\n" for text, each in QUESTIONS))
        task = {
            "task": "questions",
            "dataset_path": "json",
            "dataset_kwargs": {"data_files": {"test": str(data)}},
            "test_split": "test",
            "output_type": "multiple_choice",
            "doc_to_text": "text",
            "doc_to_choice": "choices",
            "doc_to_target": 0,
            "metric_list": [{"metric": "acc"}],
        }

        def scores(kind, **arguments):
            result = lm_eval.simple_evaluate(kind, arguments, tasks=[dict(task)], batch_size=4, device="cpu")
            return [answer for sample in result["samples"]["questions"] for answer in sample["filtered_resps"]]

        expected = scores("hf", pretrained=SMALL, dtype="float32")
        with serve(SMALL) as server:
            for tokenizer in (
                {"tokenizer_backend": "remote"},
                {"tokenizer_backend": "huggingface", "tokenizer": SMALL},
            ):
                url = server.url + "/completions"
                actual = list(
                    zip(scores("local-completions", base_url=url, model="model", **tokenizer), expected, strict=True)
                )
                worst = max(abs(ours[0] - theirs[0]) for ours, theirs in actual)
                print(f"{tokenizer}: {len(actual)} log-likelihoods differ by at most {worst:.2g}")
                self.assertLess(worst, 1e-3)
                self.assertEqual([ours[1] for ours, _ in actual], [theirs[1] for theirs in expected])


class Templates(unittest.TestCase):
    """A model says what its family's template writes for a reply. The client must get that reply back."""

    def check(self, source, markers, text, calls, reasoning=None):
        path = Path(self.enterContext(tempfile.TemporaryDirectory()), "template.jinja")
        path.write_text(source)
        with Server(BIN / "scripted_server", path, *markers) as server:
            request = {"tools": TOOLS, "temperature": 0}
            (choice,) = whole_and_streamed(server.client, messages=script(text), **request).choices
            thought, content, found, reason = essence(choice)
            self.assertEqual((thought, content, reason), (reasoning, None, "tool_calls"), text)
            self.assertEqual([(name, json.loads(arguments)) for name, arguments in found], calls)

            results = [{"role": "tool", "tool_call_id": call.id, "content": "1"} for call in choice.message.tool_calls]
            opening = "".join(marker for marker in ("<think>", "</think>") if marker in markers)
            answer = script(("<|channel|>final<|message|>" if "<|channel|>" in markers else opening) + "Done")
            (choice,) = whole_and_streamed(
                server.client, messages=[*answer, choice.message, *results], **request
            ).choices
            self.assertEqual(choice.message.content, "Done")

    def test_the_families_in_trl(self):
        folder = Path(importlib.util.find_spec("trl").origin).parent / "chat_templates"
        hermes = ["<tool_call>", "</tool_call>"]
        for name, markers, end, calls, reasoning in [
            ("qwen2_5", hermes, "<|im_end|>", CALLS, None),
            ("qwen3", [*hermes, "<think>", "</think>"], "<|im_end|>", CALLS, "Hm."),
            ("qwen3_thinking_2507", [*hermes, "</think>"], "<|im_end|>", CALLS, "Hm."),
            ("llama3_1", ["<|python_tag|>"], "<|eot_id|>", CALLS[:1], None),
            ("llama3_2", ["<|python_tag|>"], "<|eot_id|>", CALLS[:1], None),
            ("mistral_medium_3_5", ["[TOOL_CALLS]", "[ARGS]", "[THINK]", "[/THINK]"], "</s>", CALLS, "Hm."),
            ("qwen3_5_think", [*hermes, "<think>", "</think>"], "<|im_end|>", CALLS, "Hm."),
            ("qwen3_coder", hermes, "<|im_end|>", CALLS, None),
            ("gemma4", ["<|tool_call>", "<tool_call|>", "<|channel>", '<|"|>'], "<|tool_response>", CALLS, None),
            ("lfm2_2_5_v4", ["<|tool_call_start|>", "<|tool_call_end|>"], "<|im_end|>", CALLS, None),
            ("gptoss", ["<|start|>", "<|channel|>", "<|message|>", "<|end|>"], "<|call|>", CALLS[:1], "Hm."),
        ]:
            with self.subTest(name):
                source = (folder / f"{name}.jinja").read_text()
                functions = [{"name": function, "arguments": arguments} for function, arguments in calls]
                reply = {"role": "assistant", "content": "", "tool_calls": [{"function": each} for each in functions]}
                reply |= {"reasoning_content": reasoning, "thinking": reasoning} if reasoning else {}
                given = {"tools": TOOLS, "chat_template": source, "bos_token": "", "eos_token": "</s>"}
                (prompt,), _ = render_jinja_template([user("?")], add_generation_prompt=True, **given)
                (whole,), _ = render_jinja_template([[*user("?"), reply]], **given)
                self.assertTrue(whole.startswith(prompt))
                self.check(source, markers, whole.removeprefix(prompt).split(end)[0], calls, reasoning)

    def test_granite(self):
        """Its template asks for a list after the marker, and writes no calls itself."""
        config = huggingface_hub.hf_hub_download("ibm-granite/granite-3.1-1b-a400m-instruct", "tokenizer_config.json")
        text = "<|tool_call|>" + json.dumps([{"name": name, "arguments": arguments} for name, arguments in CALLS])
        self.check(json.loads(Path(config).read_text())["chat_template"], ["<|tool_call|>"], text, CALLS)


if __name__ == "__main__":
    unittest.main()
