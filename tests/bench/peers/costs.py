"""What the speed costs: bits, fidelity and memory."""

import json
import math
import pydoc_data.topics
import sys
import tempfile
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
from sides import Engines, Side, checkpoint

TOPICS = ("execmodel", "import", "objects", "exceptions")
LENGTH = 384


@dataclass
class Fidelity:
    model: str
    weights: str
    bits: dict[str, float]
    divergence: dict[str, float]


@dataclass
class Memory:
    model: str
    weights: str
    prompt: int
    peak: float
    bound: float


def matrices(model: str) -> dict[str, int]:
    """The number of weights in each matrix that is read whole for every token."""
    with safetensors.safe_open(checkpoint(model) / "model.safetensors", "numpy") as file:
        shapes = {name: file.get_slice(name).get_shape() for name in list(file.keys())}
    return {name: math.prod(shape) for name, shape in shapes.items() if len(shape) == 2 and "wpe" not in name}


def matrix_bytes(model: str, weights: str) -> float:
    bits = {"f32": 32, "bf16": 16, "q8": 8.25, "q4": 4.5}[weights]
    table_bits = 6.5 if weights == "q4" else bits
    sizes = matrices(model).items()
    return sum(count * (table_bits if "wte" in name or "embed" in name else bits) for name, count in sizes) / 8


def gguf_bits(engines: Engines, model: str, weights: str) -> float:
    sys.path.append(str(engines.build / "peers/source/vendor/llama.cpp/gguf-py"))
    import gguf

    tensors = {
        each.name: each for each in gguf.GGUFReader(engines.gguf(model, weights)).tensors if len(each.shape) == 2
    }
    left_out = {"position_embd.weight", "token_embd.weight" if "output.weight" in tensors else ""}
    read = [tensor for name, tensor in tensors.items() if name not in left_out]
    return float(8 * sum(tensor.n_bytes for tensor in read) / sum(tensor.n_elements for tensor in read))


@cache
def reference(model: str) -> list[tuple[list[int], Any]]:
    """transformers' float32 log-probabilities for some pages of the Python language reference."""
    import torch
    import transformers

    tokenizer = transformers.AutoTokenizer.from_pretrained(checkpoint(model))
    network: Any = transformers.AutoModelForCausalLM.from_pretrained(checkpoint(model), dtype=torch.float32)
    texts = [tokenizer(" ".join(pydoc_data.topics.topics[name].split())[:4000]).input_ids[:LENGTH] for name in TOPICS]
    with torch.no_grad():
        return [(ids, network(torch.tensor([ids])).logits[0].log_softmax(-1).numpy()) for ids in texts]


def divergence(side: Side, model: str) -> float:
    by_position = []
    with side, tempfile.NamedTemporaryFile() as file:
        for ids, expected in reference(model):
            side.ask("logits", file.name, *ids)
            logits = np.fromfile(file.name, np.float32).reshape(expected.shape)
            logits -= logits.max(-1, keepdims=True)
            logits -= np.log(np.exp(logits).sum(-1, keepdims=True))
            by_position.append((np.exp(expected) * (expected - logits)).sum(-1))
    return float(np.concatenate(by_position).mean())


def fidelity(engines: Engines, model: str, weights: str) -> Fidelity:
    ours = 8 * matrix_bytes(model, weights) / sum(matrices(model).values())
    theirs = min(divergence(side, model) for side in engines.llama(model, weights, 1, 512))
    return Fidelity(
        model,
        weights,
        {"gradus": ours, "llama.cpp": gguf_bits(engines, model, weights)},
        {"gradus": divergence(engines.gradus(model, weights), model), "llama.cpp": theirs},
    )


def memory(engines: Engines, model: str, weights: str, prompt: int) -> Memory:
    config = json.loads(Path(checkpoint(model), "config.json").read_text())
    if "n_embd" in config:
        cached = config["n_layer"] * config["n_embd"]
    else:
        head_size = config["hidden_size"] // config["num_attention_heads"]
        cached = config["num_hidden_layers"] * config["num_key_value_heads"] * head_size
    with engines.gradus(model, weights) as side:
        side.ask("read", 1, prompt)
        side.ask("step", 8)
        bound = 1.2 * matrix_bytes(model, weights) + 2 * 4 * cached * (prompt + 8) + 64e6
        return Memory(model, weights, prompt, side.peak_bytes() / 1e6, bound / 1e6)
