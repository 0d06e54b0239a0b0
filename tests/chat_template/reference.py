"""Renders test cases with transformers' apply_chat_template, and writes them with their results as JSON.

usage: reference.py OUTPUT snippets | chats | whitespace | expressions | formats | FOLDER_OF_A_CHECKPOINT
"""

import copy
import itertools
import json
import random
import sys
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from tokenizers import Tokenizer, models
from transformers import AutoTokenizer, TokenizersBackend

HERE = Path(__file__).parent
Json = dict[str, Any]

DATA: Json = {
    "number": 3,
    "text": "\u3000 Größe 🦊 x\x1f\n",
    "list": [3, 1, 2],
    "map": {"b": 1, "A": [None, 2.5, "é"], "c": {}},
    "schema": {"items": {"type": "string"}, "pop": 1},
    "people": [
        {"name": "Ada", "age": 36, "pets": ["cat"]},
        {"name": "Bo", "age": 0, "pets": []},
        {"name": "Cy", "age": 36, "pets": []},
    ],
}

FORECAST: Json = {
    "name": "get_forecast",
    "description": 'The weather in °C, for <city> & "around"',
    "parameters": {
        "type": "object",
        "properties": {
            "city": {"type": "string", "description": "Such as Zürich"},
            "unit": {"type": "string", "description": "The scale", "enum": ["C", "F"]},
            "hours": {"type": "array", "description": "When", "items": {"type": "number", "minimum": 0.5}},
            "extra": {"type": "object", "description": "More", "properties": {}},
        },
        "required": ["city"],
    },
}


WITHOUT_SPECIAL_TOKENS = TokenizersBackend(tokenizer_object=Tokenizer(models.BPE()))
ENDINGS = [{"add_generation_prompt": True}, {"add_generation_prompt": False}, {"continue_final_message": True}]


def case(
    source: str,
    variables: Json,
    messages: list[Json] | None = None,
    ending: Json = ENDINGS[0],
    tokenizer: Any = WITHOUT_SPECIAL_TOKENS,
) -> Json:
    messages = messages or [turn("user", "hi")]
    given: Json = {"source": source, "variables": variables, "messages": messages, **ending}
    try:
        # A copy, because Jinja2's `indent` appends to a list before it rejects it.
        arguments = copy.deepcopy(variables) | ending
        return given | {
            "text": tokenizer.apply_chat_template(messages, chat_template=source, tokenize=False, **arguments)
        }
    except Exception as error:
        return given | {"error": f"{type(error).__name__}: {error}"}


def turn(role: str, content: object, **more: object) -> Json:
    return {"role": role, "content": content, **more}


def conversations() -> list[list[Json]]:
    call_id = "call-1"
    rules = turn("system", " Answer in {{ one }} line.\r\n")
    question = turn("user", "\u3000Is it warm in 東京? 🦊 <b> & 'c' \"d\" \\n\n")
    arguments = {"city": "Zürich", "hours": [1.0, 2.5], "extra": {"dry": True, "note": None}}
    call = {"id": call_id, "type": "function", "function": {"name": "get_forecast", "arguments": arguments}}
    result = turn("tool", "21 °C", tool_call_id=call_id, name="get_forecast")
    thinking = turn("assistant", "<think>\nIt is July.\n</think>\n\nYes.")
    return [
        [turn("user", "hi")],
        [rules],
        [rules, question],
        [turn("user", ""), turn("assistant", "")],
        [question, question],
        [question, thinking],
        [rules, question, thinking, turn("user", "And tomorrow?")],
        [question, turn("assistant", "", tool_calls=[call]), result, turn("assistant", "Yes."), question],
        [rules, question, turn("assistant", "Let me see.", tool_calls=[call, call]), result, result],
        [question, turn("assistant", None, tool_calls=[call]), result | {"content": {"celsius": 21.5}}],
        [question, turn("assistant", "Yes, and \n", tool_calls=None, name=None)],
        [question, turn("assistant", "Yes.", reasoning="July.")],
        [question, turn("assistant", "Yes.", reasoning="June.", thinking="July.", reasoning_content=None)],
        [question, turn("assistant", "Yes.", reasoning_content="June.", thinking="July.")],
        [
            question,
            turn("assistant", [{"type": "text", "text": "a"}, {"text": "b ", "cache": None}, {"type": "image"}]),
        ],
        [question, turn("assistant", [{"type": "image"}])],
        [question, turn("assistant", None)],
    ]


def chats_for(source: str, tokens: Json, tokenizer: Any = WITHOUT_SPECIAL_TOKENS) -> Iterator[Json]:
    settings: list[Json] = [
        {},
        {"enable_thinking": False, "date_string": "1 May 2025", "builtin_tools": ["search", "shell", "maths"]},
        {"tools": [{"type": "function", "function": FORECAST}] * 2},
    ]
    for messages, variables, ending in itertools.product(conversations(), settings, ENDINGS):
        yield case(source, tokens | variables, messages, ending, tokenizer)


def chats() -> Iterator[Json]:
    for path in sorted(HERE.glob("templates/*.jinja")):
        yield from chats_for(path.read_text("utf-8"), {"bos_token": "<s>", "eos_token": "</s>"})


def checkpoint(folder: str) -> Iterator[Json]:
    tokenizer = AutoTokenizer.from_pretrained(folder)
    return chats_for(tokenizer.chat_template, {}, tokenizer)


def snippets() -> Iterator[Json]:
    for line in (HERE / "snippets.txt").read_text("utf-8").splitlines():
        yield case(line, DATA)


def whitespace(count: int = 1000) -> Iterator[Json]:
    """Random tags with random signs, between random runs of white space."""
    dice = random.Random(1)

    def gap() -> str:
        return "".join(dice.choices([" ", "\t", "\n", "\n", "\r\n", "\r", "\u00a0", "x"], k=dice.randrange(4)))

    def tag(opener: str, content: str, closer: str, last_signs: str = "-+") -> str:
        return gap() + opener + dice.choice(["", "", "-", "+"]) + content + dice.choice(["", "", *last_signs]) + closer

    kinds: list[Callable[[], str]] = [
        lambda: tag("{{", " 'a\r\nb' ", "}}", "-"),
        lambda: tag("{#", dice.choice(["", " note\n"]), "#}"),
        lambda: tag("{%", " if true ", "%}") + tag("{%", "\nendif", "%}"),
        lambda: tag("{%", " raw ", "%}", "-") + tag("{%", " endraw ", "%}"),
    ]
    for _ in range(count):
        yield case("".join(dice.choice(kinds)() for _ in range(3)) + gap(), {})


def expressions(count: int = 2000) -> Iterator[Json]:
    """Random expressions with no regard for types, so that many must fail."""
    dice = random.Random(2)
    constants = "missing none true false 0 1 2 -1 2.5 '' 'b' [] {} (1,'b') ['b','A'] range(3)"
    operators = "+ - * / // % ~ == != < >= and or in"
    filters = (
        "length list first last string trim tojson int float abs upper title sort dictsort min sum safe indent"
        " default(@) join(@) items|list reverse|list unique|list select|list map('string')|list selectattr('age')|list"
        " round e format(@) batch(2)|list"
    )
    tests = "defined none string mapping iterable sequence number odd"
    methods = (
        "get(@) split(@) strip(@) startswith(@) values()|list count(@) index(@) rsplit(@) partition(@) rfind(@) title()"
    )
    atoms = [*DATA, *constants.split()]
    layouts = [
        *(f"@ {symbol} @" for symbol in operators.split()),
        *(f"@ | {name}" for name in filters.split()),
        *(f"(@ is {name})" for name in tests.split()),
        *(f"(@).{call}" for call in methods.split()),
        *[
            "(@)",
            "(not @)",
            "-(@)",
            "(@ if @ else @)",
            "(@)[@]",
            "(@).b",
            "[@, @]",
            "{@: @}",
            "(@ not in @)",
            "dict(@)",
        ],
        *["(@ if list)[@:]", "(@ if list)[:@:@]"],  # Jinja2's constant folding would hide the error of a bad slice.
    ]

    def make(depth: int) -> str:
        if depth == 0:
            return dice.choice(atoms)
        first, *rest = dice.choice(layouts).split("@")
        return first + "".join(make(dice.randrange(depth)) + part for part in rest)

    for _ in range(count):
        yield case("{{ " + make(3) + " }}", DATA)


def formats(count: int = 1500) -> Iterator[Json]:
    """Random fields of `%` and of `format`, of which many must fail."""
    dice = random.Random(3)
    items = ["7", "-12", "2.675", "-0.5", "true", "none", "'é'", "list", "map", "missing", "(1, 'b')"]

    def pick(*choices: str) -> str:
        return "".join(dice.choice(options.split("|")) for options in choices)

    for _ in range(count):
        layout = pick("||0", "||1|6", "|||.|.0|.2", "|s|s|d|f|f|r")
        yield case(f"{{{{ '{pick('|a|%%', '%', '|||(b)', '||-')}{layout}' % {dice.choice(items)} }}}}", DATA)
        field = pick("||0|1|b", ":", "||<|>") + layout if dice.random() < 0.8 else pick("|0|1|b")
        yield case(f"{{{{ '{pick('|a|{{')}{{{field}}}'.format({dice.choice(items)}, b={dice.choice(items)}) }}}}", DATA)


def main(output: str, what: str) -> None:
    warnings.simplefilter("ignore")  # Python warns of odd escapes and subscripts, which the cases hold on purpose.
    sets: dict[str, Callable[[], Iterator[Json]]] = {
        "snippets": snippets,
        "chats": chats,
        "whitespace": whitespace,
        "expressions": expressions,
        "formats": formats,
    }
    Path(output).write_text(json.dumps(list(sets[what]() if what in sets else checkpoint(what))), "utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
