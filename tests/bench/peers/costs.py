"""What the speed costs: bits, fidelity and memory."""

import math
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import plan
from convert import LLAMA_SOURCE
from models import LARGE, config, matrices, matrix_bytes
from sides import PRECISIONS, Engines, Side


@dataclass
class Fidelity:
    bits: float
    divergence: float


@dataclass
class Memory:
    peak: float
    bound: float


def gguf_bytes(engines: Engines, model: str, weights: str) -> float:
    sys.path.append(str(engines.files.build / LLAMA_SOURCE / "gguf-py"))
    import gguf

    reader = gguf.GGUFReader(engines.files.gguf(model, weights))
    tensors = {each.name: each for each in reader.tensors if len(each.shape) == 2}
    left_out = {"position_embd.weight", "token_embd.weight" if "output.weight" in tensors else ""}
    return float(sum(tensor.n_bytes for name, tensor in tensors.items() if name not in left_out))


def openvino_bytes(engines: Engines, model: str, weights: str) -> float:
    """All of the file: the head shares the table of tokens, and little else is in it."""
    return (engines.files.openvino(model, weights) / "openvino_model.bin").stat().st_size


def onnx_bytes(engines: Engines, model: str, weights: str) -> float:
    import onnx  # type: ignore[import-not-found]

    path = engines.files.onnxruntime(model, PRECISIONS[weights]) / "model.onnx"
    graph = onnx.load(path, load_external_data=False).graph
    read = {name for node in graph.node if node.op_type == "MatMulNBits" for name in node.input}
    tensors = [each for each in graph.initializer if each.name in read]
    return float(sum(math.prod(t.dims) * onnx.helper.tensor_dtype_to_np_dtype(t.data_type).itemsize for t in tensors))


def divergence(side: Side, reference: Path) -> float:
    by_position = []
    with side, np.load(reference) as saved, tempfile.NamedTemporaryFile() as file:
        side.reserve(1, 512)
        for ids, expected in zip(saved["ids"], saved["expected"], strict=True):
            side.ask("logits", file.name, *ids)
            logits = np.fromfile(file.name, np.float32).reshape(expected.shape)
            logits -= logits.max(-1, keepdims=True)
            logits -= np.log(np.exp(logits).sum(-1, keepdims=True))
            by_position.append((np.exp(expected) * (expected - logits)).sum(-1))
    return float(np.concatenate(by_position).mean())


def fidelity(engines: Engines, case: plan.Fidelity) -> Fidelity:
    """A peer counts with its most faithful variant. On the large model, only its first is tried."""
    model, weights = case.model, case.weights
    if case.engine == "gradus":
        sides, size = [engines.gradus(model, weights)], matrix_bytes(model, weights.split()[-1])
    elif case.engine == "llama.cpp":
        sides, size = engines.llama(model, weights), gguf_bytes(engines, model, weights)
    elif case.engine == "OpenVINO":
        sides, size = engines.openvino(model, weights, "all"), openvino_bytes(engines, model, weights)
    else:
        sides, size = engines.onnxruntime(model, weights), onnx_bytes(engines, model, weights)
    reference = engines.files.reference(model)
    least = min(divergence(side, reference) for side in (sides[:1] if model == LARGE else sides))
    return Fidelity(8 * size / sum(matrices(model).values()), least)


def memory(engines: Engines, case: plan.Memory) -> Memory:
    shape = config(case.model)
    if "n_embd" in shape:
        cached = shape["n_layer"] * shape["n_embd"]
    else:
        head_size = shape["hidden_size"] // shape["num_attention_heads"]
        cached = shape["num_hidden_layers"] * shape["num_key_value_heads"] * head_size
    with engines.gradus(case.model, case.weights) as side:
        side.read(1, case.prompt)
        side.ask("step", 8)
        bound = 1.2 * matrix_bytes(case.model, case.weights) + 2 * 4 * cached * (case.prompt + 8) + 64e6
        return Memory(side.peak_bytes() / 1e6, bound / 1e6)
