"""Llama in plain torch, as fast as torch makes it: compiled layers, a static cache, and a CUDA graph for the step.

A step attends to its whole cache with no mask, which lets torch use its fastest attention. A real loop would need a
mask, so this errs in torch's favour.
"""

import json
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from torch.nn import functional


@dataclass(frozen=True)
class Shape:
    width: int
    inner: int
    layers: int
    heads: int
    kv_heads: int
    vocabulary: int

    @property
    def head_size(self) -> int:
        return self.width // self.heads

    @property
    def layer_weights(self) -> int:
        """How many there are in all layers."""
        return self.layers * self.width * (2 * self.width + 2 * self.kv_heads * self.head_size + 3 * self.inner)

    def step_bytes(self, context: int, batch: int, bits: float) -> float:
        """What a step of decoding must read: the layers, the head and a 16-bit cache."""
        cache = batch * context * self.layers * 2 * self.kv_heads * self.head_size * 2
        return (self.layer_weights + self.vocabulary * self.width) * bits / 8 + cache

    def prefill_flops(self, context: int) -> float:
        """For each token, which sees half of the prompt on average."""
        return 2 * self.layer_weights + self.layers * 2 * self.width * context


def seconds(work: Callable[[], object], device: str, repeats: int = 1) -> float:
    """For one call: the median of three timings, after one that warms up."""
    times = []
    for _ in range(4):
        torch.get_device_module(device).synchronize()
        begun = time.perf_counter()
        for _ in range(repeats):
            work()
        torch.get_device_module(device).synchronize()
        times.append((time.perf_counter() - begun) / repeats)
    return statistics.median(times[1:])


def bandwidth(device: str, size: int) -> float:
    """Bytes a second: the better of reading and of copying."""
    source, target = torch.ones(size // 4, device=device), torch.empty(size // 4, device=device)
    return max(size / seconds(source.sum, device, 10), 2 * size / seconds(lambda: target.copy_(source), device, 10))


def flops(device: str, side: int) -> float:
    """Of a large product in bf16."""
    matrix = torch.randn(side, side, device=device, dtype=torch.bfloat16)
    return 2 * side**3 / seconds(lambda: matrix @ matrix.T, device, 10)


def normalised(x: Any, weight: Any) -> Any:
    return functional.rms_norm(x, weight.shape, weight, 1e-5)


def layer(x: Any, weights: dict[str, Any], keys: Any, values: Any, positions: Any, angles: Any) -> Any:
    batch, count, width = x.shape
    kv_heads, size = keys.shape[1], keys.shape[3]
    heads = (
        functional.linear(normalised(x, weights["norm"]), weights["qkv"]).view(batch, count, -1, size).transpose(1, 2)
    )
    first, second = heads[:, :-kv_heads].float().chunk(2, -1)
    cosine, sine = angles.cos(), angles.sin()
    turned = torch.cat([first * cosine - second * sine, second * cosine + first * sine], -1).to(x.dtype)
    keys[:, :, positions] = turned[:, -kv_heads:]
    values[:, :, positions] = heads[:, -kv_heads:]
    mixed = functional.scaled_dot_product_attention(
        turned[:, :-kv_heads], keys, values, is_causal=count > 1, enable_gqa=True
    )
    x = x + functional.linear(mixed.transpose(1, 2).reshape(batch, count, width), weights["o"])
    gate, up = functional.linear(normalised(x, weights["norm"]), weights["gate_up"]).chunk(2, -1)
    return x + functional.linear(functional.silu(gate) * up, weights["down"])


class Llama:
    """With random weights in bf16, and a head that is its embedding."""

    def __init__(self, shape: Shape, device: str) -> None:
        def random(outputs: int, inputs: int) -> Any:
            return torch.randn(outputs, inputs, device=device, dtype=torch.bfloat16) * inputs**-0.5

        self.shape, self.device = shape, device
        self.table = random(shape.vocabulary, shape.width)
        self.norm = torch.ones(shape.width, device=device, dtype=torch.bfloat16)
        self.frequencies = 1e4 ** -(torch.arange(0, shape.head_size, 2, device=device) / shape.head_size)
        self.layers = [
            {
                "norm": self.norm,
                "qkv": random(shape.width + 2 * shape.kv_heads * shape.head_size, shape.width),
                "o": random(shape.width, shape.width),
                "gate_up": random(2 * shape.inner, shape.width),
                "down": random(shape.width, shape.inner),
            }
            for _ in range(shape.layers)
        ]

    def save(self, folder: Path) -> None:
        """As transformers would."""
        shape = self.shape
        tensors = {"embed_tokens": self.table, "norm": self.norm}
        for i, own in enumerate(self.layers):
            q, k, v = own["qkv"].split([shape.width, *2 * [shape.kv_heads * shape.head_size]])
            gate, up = own["gate_up"].chunk(2)
            named = {"input_layernorm": self.norm, "post_attention_layernorm": self.norm}
            named |= {f"self_attn.{name}_proj": x for name, x in zip("qkvo", (q, k, v, own["o"]), strict=True)}
            named |= {"mlp.gate_proj": gate, "mlp.up_proj": up, "mlp.down_proj": own["down"]}
            tensors |= {f"layers.{i}.{name}": x for name, x in named.items()}
        on_host = {f"model.{name}.weight": x.to("cpu", copy=True) for name, x in tensors.items()}
        safetensors.torch.save_file(on_host, folder / "model.safetensors")
        config = {"model_type": "llama", "tie_word_embeddings": True, "max_position_embeddings": 1 << 17}
        config |= {"hidden_size": shape.width, "intermediate_size": shape.inner, "num_hidden_layers": shape.layers}
        config |= {"num_attention_heads": shape.heads, "num_key_value_heads": shape.kv_heads}
        (folder / "config.json").write_text(json.dumps(config | {"vocab_size": shape.vocabulary, "rms_norm_eps": 1e-5}))

    def step(self, batch: int, count: int, length: int) -> Callable[[], Any]:
        """What gives the next tokens after the last `count` of `length` positions."""
        torch.compiler.reset()
        compiled = torch.compile(layer, fullgraph=True, dynamic=False)
        sizes = (batch, self.shape.kv_heads, length, self.shape.head_size)
        caches = [[torch.randn(sizes, device=self.device, dtype=torch.bfloat16) for _ in "kv"] for _ in self.layers]
        ids = torch.zeros(batch, count, device=self.device, dtype=torch.long)
        positions = torch.arange(length - count, length, device=self.device)

        def run() -> Any:
            x, angles = self.table[ids], positions[:, None] * self.frequencies
            for weights, (keys, values) in zip(self.layers, caches, strict=True):
                x = compiled(x, weights, keys, values, positions, angles)
            return ids[:, -1].copy_(functional.linear(normalised(x[:, -1], self.norm), self.table).argmax(-1))

        return run

    def decoding_rate(self, context: int, batch: int, steps: int) -> float:
        step = self.step(batch, 1, context + steps // 2)
        tokens = step()
        if self.device == "cpu":
            return batch / seconds(step, self.device, steps)
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            step()
        return batch / seconds(lambda: (graph.replay(), tokens.cpu()), self.device, steps)

    def prefill_rate(self, context: int) -> float:
        return context / seconds(self.step(1, context, context), self.device)
