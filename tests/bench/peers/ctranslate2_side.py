"""Usage: ctranslate2_side.py FOLDER COMPUTE_TYPE THREADS. It answers the lines of side.hpp, but for `logits`."""

import json
import sys
import time
from pathlib import Path
from typing import Any

import ctranslate2

LONG_PROMPT = 1024


class Engine:
    def __init__(self, folder: Path, compute_type: str, threads: int) -> None:
        translates = (folder / "shared_vocabulary.json").exists()
        kind = ctranslate2.Translator if translates else ctranslate2.Generator
        self.model = kind(str(folder), compute_type=compute_type, intra_threads=threads)
        self.words = json.loads((folder / ("shared_vocabulary.json" if translates else "vocabulary.json")).read_text())
        self.prompts: list[list[str]] = []
        self.cached: dict[str, Any] = {}

    def make_prompts(self, rows: int, length: int) -> list[list[str]]:
        return [[self.words[1000 + (row * length + i) * 37 % 20_000] for i in range(length)] for row in range(rows)]

    def generate(self, count: int) -> float:
        begun = time.perf_counter()
        results = self.model.generate_batch(
            self.prompts, max_length=count, end_token=[], include_prompt_in_result=False, **self.cached
        )
        assert all(len(result.sequences_ids[0]) == count for result in results)
        return time.perf_counter() - begun

    def read(self, rows: int, length: int) -> float:
        self.prompts, self.cached = self.make_prompts(rows, length), {}
        if length > LONG_PROMPT:
            self.prompts, self.cached = [self.prompts[0][-1:]], {"static_prompt": self.prompts[0][:-1]}
        return self.generate(1)

    def step(self, count: int) -> float:
        """CTranslate2 cannot go on with a call, so the time to read the prompts again is taken off."""
        return self.generate(1 + count) - self.generate(1)

    def beams(self, beams: int, length: int, count: int) -> float:
        prompts = self.make_prompts(1, length)
        begun = time.perf_counter()
        results = self.model.translate_batch(
            prompts, beam_size=beams, min_decoding_length=count, max_decoding_length=count
        )
        assert len(results[0].hypotheses[0]) == count
        return time.perf_counter() - begun


if __name__ == "__main__":
    engine = Engine(Path(sys.argv[1]), sys.argv[2], int(sys.argv[3]))
    for line in sys.stdin:
        command, *numbers = line.split()
        print(getattr(engine, command)(*map(int, numbers)), flush=True)
