"""Usage: onnxruntime_side.py FOLDER THREADS. See side.hpp."""

import json
import sys
import time
from typing import Any

import numpy as np
import onnxruntime_genai as genai  # type: ignore[import-not-found]
import side


class Engine:
    def __init__(self, folder: str, threads: str) -> None:
        genai.disable_telemetry_events()
        config = genai.Config(folder)
        config.overlay(json.dumps({"model": {"decoder": {"session_options": {"intra_op_num_threads": int(threads)}}}}))
        self.model = genai.Model(config)
        self.generator: Any = None
        self.positions = 0

    def reserve(self, _rows: int, positions: int) -> None:
        self.positions = positions

    def start(self, rows: int) -> None:
        settings = genai.GeneratorParams(self.model)
        # With a least length no row ends early.
        settings.set_search_options(
            batch_size=rows, min_length=self.positions, max_length=self.positions, do_sample=False
        )
        self.generator = None
        self.generator = genai.Generator(self.model, settings)

    def read(self, rows: int, length: int) -> float:
        """Making the cache is not timed, as it is not for llama.cpp."""
        self.start(rows)
        begun = time.perf_counter()
        self.generator.append_tokens(side.prompts(rows, length).astype(np.int32))
        self.generator.generate_next_token()
        return time.perf_counter() - begun

    def step(self, count: int) -> None:
        for _ in range(count):
            self.generator.generate_next_token()

    def logits(self, tokens: side.Tokens) -> side.Logits:
        """A token at a time, since the head sees only the last position."""
        self.start(1)
        rows = []
        for token in tokens.astype(np.int32).T:
            self.generator.append_tokens(token)
            rows.append(self.generator.get_output("logits").ravel())
        return np.stack(rows)


if __name__ == "__main__":
    side.answer_lines(Engine(*sys.argv[1:]))
