"""Usage: write_seeds.py FOLDER. Writes a few valid inputs for each parser, for libFuzzer to start from."""

import json
import random
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

TESTS = Path(__file__).parents[1]
sys.path += [str(TESTS / "text"), str(TESTS / "grammar")]

HEADER = {
    "__metadata__": {"format": "pt"},
    "a": {"dtype": "F32", "shape": [2, 4], "data_offsets": [0, 32]},
    "b": {"dtype": "BF16", "shape": [16], "data_offsets": [32, 64]},
}
GRAMMARS = [
    'start ::= {item} [#e"a+b"] #ex"x|y" #substrs"abc"; (* note *) item = "(" start ")" | #"\\\\d{2,}", \'z\'*;',
    'root ::= item{1,3} [^a-z\\n]? # note\nitem ::= "(" root ")" | [0-9]+ . "\\u00e9"',
    r"(?i)[a-f&&[^c]]{2,4}(?=\d)\w\p{Greek}*|(?x: a b )\x41(?-u:\s)[[:alpha:]--k]+?$",
]
SCHEMAS = [
    {"$defs": {"n": {"$anchor": "n", "items": {"$ref": "#/$defs/n"}, "maxItems": 2}}, "$ref": "#n"},
    {"type": "string", "format": "date-time", "maxLength": 30},
    {"type": "number", "multipleOf": 0.25, "exclusiveMinimum": -3.5, "maximum": 1e6},
]
OPTIONS = [
    'do_sample,top_k:int=40,temperature=0.7,stop_strings=["\\n","END"],!use_cache',
    "num_beams=4,early_stopping=never,bad_words_ids=[[1,2],[3]],sequence_bias=[[[5],-1.5]],eos_token_id=[1,2]",
]
REPLIES = [
    'I<think>a</think> b <call>{"name": "f", "arguments": {"x": "\\""}}</call>',
    'Ja<call>[{"arguments": "{}", "name": "fg"}, {"name": "f", "arguments": {}}]</call>',
    'ca</think><call>f[ARGS]{"x": [1]}<call>fg[ARGS]{}',
    'Q {"name": "f", "arguments": {}}',
    "D<call>\n<function=f>\n<parameter=x>\n[1]\n</parameter>\n</function>\n</call>",
    'E<call>call:f{x:<|"|>a<|"|>,y:[1,{z:true}]}</call>',
    "F<call>[f(x='a', y=[1, None]), fg()]</call>",
    "G<|channel|>analysis<|message|>a<|end|><|start|>assistant<|channel|>commentary to=functions.f<|message|>{}",
]
MESSAGES = [
    {"role": "developer", "content": [{"type": "text", "text": "a"}]},
    {"role": "assistant", "tool_calls": [{"id": "1", "function": {"name": "f", "arguments": '{"x": 1}'}}]},
]
REQUESTS = [
    {"n": 2, "seed": 1, "stop": ["a"], "logit_bias": {"5": 1}, "temperature": 0, "bad_words_ids": [[1]]},
    {"response_format": {"type": "json_schema", "json_schema": {"schema": SCHEMAS[0]}}, "thinking_budget": 3},
    {
        "tools": [{"type": "function", "function": {"name": "f", "parameters": {"properties": {"x": SCHEMAS[1]}}}}],
        "tool_choice": {"type": "function", "function": {"name": "f"}},
        "parallel_tool_calls": True,
    },
]


def tokenizers() -> Iterator[Any]:
    """The tests' tokenizers, cut to a few tokens so that most changes hit the rules."""
    small_tokenizers: Any = __import__("small_tokenizers")
    for file in json.loads(
        json.dumps([*small_tokenizers.families().values(), *small_tokenizers.variations().values()])
    ):
        model = file["model"]
        if isinstance(model["vocab"], dict):
            kept = [*file["added_tokens"], *({"content": text} for text in ("a", "b", "ab", "aab", "<0x0A>", "<unk>"))]
            model["vocab"] = {text: number for number, text in enumerate(dict.fromkeys(x["content"] for x in kept))}
            model["merges"] = [["a", "b"], ["a", "ab"]]
        else:
            model["vocab"] = model["vocab"][:12]
        yield file


def main() -> None:
    schema_tests: Any = __import__("test_json_schema")
    rng = random.Random(1)
    templates = [path.read_text() for path in (TESTS / "chat_template/templates").iterdir()]
    seeds: dict[str, list[Any]] = {
        "safetensors": [HEADER],
        "tokenizers": list(tokenizers()),
        "templates": templates + (TESTS / "chat_template/snippets.txt").read_text().splitlines(),
        "grammars": GRAMMARS,
        "schemas": SCHEMAS + [schema_tests.random_schema(rng) for _ in range(100)],
        "options": OPTIONS,
        "replies": REPLIES,
        "requests": [{"messages": MESSAGES, **fields} for fields in REQUESTS],
    }
    for parser, inputs in seeds.items():
        folder = Path(sys.argv[1], parser)
        folder.mkdir(parents=True, exist_ok=True)
        for number, seed in enumerate(inputs):
            (folder / f"seed-{number}").write_text(seed if isinstance(seed, str) else json.dumps(seed))


if __name__ == "__main__":
    main()
