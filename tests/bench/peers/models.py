"""The checkpoints, and how many bytes of them gradus reads for a token."""

import json
import math
from functools import cache
from pathlib import Path
from typing import Any

import huggingface_hub
import safetensors

SMALL, LARGE, GPT2, EXPERTS, T5 = "SmolLM2-135M", "SmolLM2-1.7B", "GPT-2", "Granite-1B-A400M", "t5-small"
REPOSITORIES = {
    SMALL: "HuggingFaceTB/SmolLM2-135M-Instruct",
    LARGE: "HuggingFaceTB/SmolLM2-1.7B-Instruct",
    GPT2: "openai-community/gpt2",
    EXPERTS: "ibm-granite/granite-3.1-1b-a400m-instruct",
    T5: "google-t5/t5-small",
}
# gradus's bits a weight: in the layers' matrices, and in the table of tokens, which is also the head.
GRADUS_BITS = {"f32": (32, 32), "bf16": (16, 16), "q8": (8.25, 8.25), "q4": (4.5, 6.5)}


@cache
def checkpoint(model: str) -> Path:
    patterns = ["*.json", "*.txt", "*.model", "model.safetensors"]
    folder = huggingface_hub.snapshot_download(REPOSITORIES[model], allow_patterns=patterns, ignore_patterns=["*/*"])
    return Path(folder)


def config(model: str) -> Any:
    return json.loads((checkpoint(model) / "config.json").read_text())


def stored_format(model: str) -> str:
    return "f32" if model in (GPT2, T5) else "bf16"


@cache
def matrices(model: str) -> dict[str, int]:
    """The number of weights that each token reads of each matrix."""
    with safetensors.safe_open(checkpoint(model) / "model.safetensors", "numpy") as file:
        shapes = {name: file.get_slice(name).get_shape() for name in list(file.keys())}
    whole = {name: math.prod(shape) for name, shape in shapes.items() if len(shape) == 2 and "wpe" not in name}
    chosen = config(model).get("num_experts_per_tok", 0)
    return whole | {name: chosen * math.prod(shape[1:]) for name, shape in shapes.items() if len(shape) == 3}


def matrix_bytes(model: str, weights: str) -> float:
    bits, table_bits = GRADUS_BITS[weights]
    sizes = matrices(model).items()
    return sum(count * (table_bits if "wte" in name or "embed" in name else bits) for name, count in sizes) / 8
