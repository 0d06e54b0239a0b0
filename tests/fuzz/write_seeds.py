"""Usage: write_seeds.py FOLDER. Writes a few valid inputs for each parser, for libFuzzer to start from."""

import itertools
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
BODIES = [
    {"prompt": ["a", "b"], "echo": True, "logprobs": 2, "max_tokens": 0, "best_of": 1},
    {"prompt": [[1, 2], [3]], "echo": True, "max_tokens": 0, "stream": True, "stream_options": {"include_usage": True}},
    {"model": "model", "prompt": [20], "response_format": {"type": "json_object"}, "num_beams": 2, "top_p": 0.5},
    {"messages": MESSAGES[:1], "continue_final_message": True, "logprobs": True, "top_logprobs": 2},
    {"messages": MESSAGES, "chat_template_kwargs": {"open_reasoning": True}, "reasoning_effort": "low"},
    {"prompt": "a</s>", "add_special_tokens": False},
    {"tokens": [0, 9, 200]},
]
HEAD = "HTTP/1.1\r\nHost: localhost:1\r\nAuthorization: Bearer key\r\n"
HTTP = [
    f"GET /v1/models/mod%65l?x {HEAD}\r\nHEAD /metrics {HEAD}Connection: close\r\n\r\n",
    f'POST /tokenize {HEAD}Expect: 100-continue\r\nContent-Length: 15\r\n\r\n{{"prompt": "a"}}',
    f'POST /v1/completions {HEAD}Transfer-Encoding: chunked\r\n\r\nf;a="b"\r\n{{"prompt": "a"}}\r\n0\r\nA: b\r\n\r\n',
    f"OPTIONS /tokenizer_info {HEAD}Origin: https://page.example\r\nAccess-Control-Request-Headers: a\r\n\r\n",
    "GET /health HTTP/1.0\r\nHost: [::1]\r\nFolded: a\r\n b\r\n\r\n",
]
TABLES = [
    'prompt,id,options\r\n"a, ""b""\nc",1,top_k=2\r\na 5" nail,2,\r\n,,\r\nprompt,id,options\r\n',
    '\ufeffsep=;\nIds; Note\n"[1, 2]"; é\n',
    "prompt\t\tb\ra\tb\tc\td",
]
JSON_INPUTS = [
    '[\n"a", {"prompt": "b", "own": [1e40, {"x": null}], "id": 123456789012345678901234567890}\n]',
    '{"ids": [1, 2], "options": {"top_k": 1}}\n\n{"promt": "a"}\r\n{"ids": "[3]", "top_k": 1, "error": 0}\n',
    {"prompt": "é\n", "variables": None, "own": {"a": [0.5, True, "b:"]}},
    "{name} is here\nplain text\n",
]
HUB_NAMES = [
    "owner/model/",
    "hf://owner/model.git",
    "https://huggingface.co/owner/model/blob/refs%2Fpr%2F1/config.json?a#b",
    "hf.co/model/tree/refs/pr/1",
]
CGROUPS = [
    "\fcgroup\n0::/a/b\n\fmountinfo\n30 22 0:26 / /cg rw shared:4 - cgroup2 cgroup2 rw\n"
    "\fcpu.max\n150000 100000\n\fmemory.max\nmax\n\fmemory.high\n4096\n",
    "\fcgroup\n4:memory:/a b/c\n2:cpu,cpuacct:/../d\n\fmountinfo\n31 30 0:27 /.. /c ro - cgroup cgroup rw,cpu,cpuacct\n"
    "32 30 0:28 /a\\040b /m ro - cgroup cgroup rw,memory\n\fcpu.cfs_quota_us\n50000\n\fcpu.cfs_period_us\n100000\n"
    "\fmemory.limit_in_bytes\n9223372036854771712\n\fmemory.stat\nrss 1\nhierarchical_memory_limit 8192\n",
]
ROPES = [
    {"rope_type": "linear", "factor": 2},
    {"rope_type": "dynamic", "factor": 2, "rope_theta": 100},
    {"rope_type": "proportional", "partial_rotary_factor": 0.5},
    {"rope_type": "llama3", "factor": 8, "low_freq_factor": 1, "high_freq_factor": 4},
    {"type": "yarn", "factor": 4, "beta_fast": 8, "beta_slow": 1, "mscale": 1, "mscale_all_dim": 2, "truncate": True},
    {"type": "longrope", "short_factor": [1] * 4, "long_factor": [2] * 4, "original_max_position_embeddings": 16},
]
TOKENIZER_SETTINGS: list[dict[str, Any]] = [
    {
        "tokenizer_config.json": {
            "tokenizer_class": "LlamaTokenizerFast",
            "add_bos_token": True,
            "bos_token": {"content": "<s>", "lstrip": True},
            "added_tokens_decoder": {"0": {"content": "<unk>", "special": True}},
            "chat_template": [{"name": "default", "template": "{{ bos_token }}{{ messages[-1].content | trim }}"}],
        }
    },
    {
        "config.json": {"model_type": "t5"},
        "tokenizer_config.json": {"extra_ids": 2, "additional_special_tokens": ["<call>"], "legacy": False},
        "special_tokens_map.json": {"eos_token": "</s>"},
        "added_tokens.json": {"<think>": 40},
        "chat_template.jinja": "{% for m in messages %}<s>{{ m.role }}:{{ m.content.split('b')[-1] }}</s>{% endfor %}",
    },
]


def files_of(folder: Path, with_header: bool) -> dict[str, Any]:
    """A model's or an adapter's settings, and the header of its weights, with the JSON in its metadata unpacked."""
    files = {path.name: json.loads(path.read_text()) for path in folder.glob("*.json") if path.name != "tokenizer.json"}
    for path in folder.glob("*model.safetensors") if with_header else []:
        data = path.read_bytes()
        header = files[path.name] = json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])
        metadata = header.get("__metadata__", {})
        metadata |= {key: json.loads(text) for key, text in metadata.items() if text[0] in "[{"}
    return files


def models(parent: str, with_header: bool) -> list[Any]:
    folders = sorted(path.parent for path in (TESTS / parent).glob("*/config.json"))
    return [{"model": folder.name, **files_of(folder, with_header)} for folder in folders]


def adapters() -> Iterator[Any]:
    for path in sorted(TESTS.glob("parity/checkpoints/*/adapter_config.json")):
        files = files_of(path.parent, with_header=True)
        yield {"adapter": path.parent.name, "model": files[path.name]["base_model_name_or_path"], **files}


def ropes() -> Iterator[Any]:
    for rope in ROPES:
        yield {"head_dim": 8, "max_position_embeddings": 64, "rope_theta": 500, "rope_scaling": rope}
        yield {"layer_types": [], "rope_parameters": {"full_attention": rope}}


def tokenizer_folders() -> Iterator[Any]:
    messages = [{"role": "user", "content": "a<s>b </s><unk>"}, {"role": "assistant", "content": "<call> é "}]
    for file, settings in zip(tokenizers(), itertools.cycle(TOKENIZER_SETTINGS), strict=False):
        yield {"tokenizer.json": file, "messages": messages, **settings}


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
    chats = [{"messages": MESSAGES, **fields} for fields in REQUESTS]
    quantised = [each for each in models("parity/checkpoints", True) if "quantization_config" in each["config.json"]]
    seeds: dict[str, list[Any]] = {
        "safetensors": [HEADER],
        "tokenizers": list(tokenizers()),
        "templates": templates + (TESTS / "chat_template/snippets.txt").read_text().splitlines(),
        "grammars": GRAMMARS,
        "schemas": SCHEMAS + [schema_tests.random_schema(rng) for _ in range(100)],
        "options": OPTIONS,
        "replies": REPLIES,
        "tokenizer_folders": list(tokenizer_folders()),
        "requests": chats + BODIES,
        # The length chooses the format.
        "tools": [json.dumps(chat) + " " * blanks for chat in chats for blanks in range(16)],
        "http": HTTP,
        "configs": models("parity/checkpoints", False) + quantised,
        "packed": models("api/packed_1", True),
        "adapters": list(adapters()),
        "rope": list(ropes()),
        "csv": TABLES,
        "json_input": JSON_INPUTS,
        "chat_entries": ["/clear", " /Say /help", "/exit now", "/usr/bin\n/* a */"],
        "hub_names": HUB_NAMES,
        "cgroups": CGROUPS,
    }
    for parser, inputs in seeds.items():
        folder = Path(sys.argv[1], parser)
        folder.mkdir(parents=True, exist_ok=True)
        for number, seed in enumerate(inputs):
            (folder / f"seed-{number}").write_bytes((seed if isinstance(seed, str) else json.dumps(seed)).encode())


if __name__ == "__main__":
    main()
