"""What the tests of both bindings share. The expected tokens are transformers', from tests/parity."""

import atexit
import functools
import json
import os
import re
import shutil
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer, decoders, models

ROOT = Path(__file__).resolve().parents[2]
PARITY = ROOT / "tests" / "parity"
CHECKPOINTS = PARITY / "checkpoints"
SPECIALS = ["<pad>", "</s>", "<|im_end|>", "<s>"]
CHARACTERS = 'abcdefghijklmnopqrstuvwxyz0123456789 :|.,{}[]"-+!?()ABCDEFGHIJé'
ENDLESS = {"max_new_tokens": 10**5, "ignore_eos_token": True, "max_time": 120}
TEMPLATE = "<s>{{ mood }}{% for m in messages %}{{ m.role }}:{{ m.content }}|{% endfor %}A:"


@functools.cache
def tiny_chat_model(template: str = TEMPLATE, markers: tuple[str, ...] = ()) -> tuple[Path, Any]:
    """The tiny Llama with a tokenizer of single characters and a chat template; and that tokenizer's reference.

    The markers are special tokens, in place of the last characters.
    """
    scratch = tempfile.mkdtemp()
    atexit.register(shutil.rmtree, scratch)
    folder = Path(shutil.copytree(CHECKPOINTS / "llama", Path(scratch, "model")))
    pieces = [*SPECIALS, *CHARACTERS[: len(CHARACTERS) - len(markers)], *markers]
    tokenizer = Tokenizer(models.BPE({piece: i for i, piece in enumerate(pieces)}, []))
    tokenizer.add_special_tokens([*SPECIALS, *markers])
    tokenizer.decoder = decoders.Fuse()
    tokenizer.save(str(folder / "tokenizer.json"))
    (folder / "chat_template.jinja").write_text(template)
    return folder, tokenizer


def expected(name: str) -> Any:
    return json.loads((PARITY / "expected" / f"{name}.json").read_text())


def option_mixes(model: str, file: str = "option_mixes") -> list[dict[str, Any]]:
    """Each case's `options` become a dictionary."""
    cases = map(json.loads, (PARITY / "expected" / f"{file}.jsonl").read_text().splitlines())
    return [
        case | {"options": json.loads("{" + re.sub(r"(\w+)=", r'"\1":', case["options"]) + "}")}
        for case in cases
        if case["model"] == model
    ]


def plain_case(model: str) -> tuple[list[int], list[int]]:
    """A prompt, and the longest of the recorded greedy continuations."""
    cases = [case for case in option_mixes(model) if set(case["options"]) == {"max_new_tokens"}]
    pairs = [pair for case in cases for pair in zip(case["prompts"], case["expected"], strict=True)]
    return max(((prompt, sequences[0]["ids"]) for prompt, sequences in pairs), key=lambda pair: len(pair[1]))


def wait_until_running(pipeline: Any, count: int) -> None:
    deadline = time.monotonic() + 60
    while pipeline.status().running != count:
        assert time.monotonic() < deadline, pipeline.status()
        time.sleep(0.001)


def need_downloads(*names: str) -> None:
    try:
        for name in names:
            hf_hub_download(name, "config.json")
    except OSError as error:
        if os.environ.get("CI"):
            raise
        print(f"SKIPPED, for want of a download: {error}")
        sys.exit(77)
