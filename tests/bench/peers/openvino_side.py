"""Usage: openvino_side.py FOLDER THREADS last|all [PROPERTY=VALUE...]. See side.hpp.

The head runs on the last position, as in OpenVINO GenAI, or on all of them, for `logits`.
"""

import sys
from pathlib import Path
from typing import Any

import numpy as np
import openvino  # type: ignore[import-not-found]
import side


def cut_head(model: Any) -> None:
    head = model.output("logits").get_node()
    while head.get_type_name() != "MatMul":
        head = head.input_value(0).get_node()
    assert len(head.input(0).get_partial_shape()) == 3, "The head should read [batch, position, width]"
    last = openvino.opset13.slice(head.input_value(0), [-1], [-2], [-1], [1])
    head.input(0).replace_source_output(last.output(0))
    model.validate_nodes_and_infer_types()


class Engine:
    def __init__(self, folder: str, threads: str, positions: str, *settings: str) -> None:
        core = openvino.Core()
        model = core.read_model(Path(folder, "openvino_model.xml"))
        if positions == "last":
            cut_head(model)
        # By default it takes one thread of each core, which is too few where a machine's "cores" are hyperthreads.
        properties = {"PERFORMANCE_HINT": "LATENCY", "INFERENCE_NUM_THREADS": threads, "ENABLE_HYPER_THREADING": "YES"}
        compiled = core.compile_model(model, "CPU", properties | dict(setting.split("=") for setting in settings))
        assert compiled.get_property("INFERENCE_NUM_THREADS") == int(threads)
        self.request = compiled.create_infer_request()
        self.names = {name for port in compiled.inputs for name in port.get_names()}
        self.length = 0

    def feed(self, tokens: side.Tokens) -> side.Logits:
        rows, count = tokens.shape
        inputs = {
            "input_ids": tokens,
            "attention_mask": np.ones((rows, self.length + count), np.int64),
            "position_ids": np.tile(np.arange(self.length, self.length + count), (rows, 1)),
            "beam_idx": np.arange(rows, dtype=np.int32),
        }
        self.request.infer({name: inputs[name] for name in self.names & set(inputs)}, share_outputs=True)
        self.length += count
        logits: side.Logits = self.request.get_tensor("logits").data
        self.chosen = logits[:, -1:].argmax(-1)
        return logits

    def logits(self, tokens: side.Tokens) -> side.Logits:
        self.request.reset_state()
        self.length = 0
        return self.feed(tokens)

    def read(self, rows: int, length: int) -> None:
        self.logits(side.prompts(rows, length))

    def step(self, count: int) -> None:
        for _ in range(count):
            self.feed(self.chosen)


if __name__ == "__main__":
    side.answer_lines(Engine(*sys.argv[1:]))
