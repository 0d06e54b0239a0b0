"""Usage: ctranslate2_side.py FOLDER COMPUTE_TYPE THREADS. It answers the lines of side.hpp, but for `logits`."""

import json
import sys
import time
from pathlib import Path
from typing import Any

import ctranslate2
import side

LONG_PROMPT = 1024


class Engine:
    def __init__(self, folder: Path, compute_type: str, threads: int) -> None:
        translates = (folder / "shared_vocabulary.json").exists()
        kind = ctranslate2.Translator if translates else ctranslate2.Generator
        self.model = kind(str(folder), compute_type=compute_type, intra_threads=threads)
        self.words = json.loads((folder / ("shared_vocabulary.json" if translates else "vocabulary.json")).read_text())
        self.prompts: list[list[str]] = []
        self.cached: dict[str, Any] = {}
        self.long_reads = 0

    def make_prompts(self, rows: int, length: int) -> list[list[str]]:
        return [[self.words[token] for token in row] for row in side.prompts(rows, length)]

    def generate(self, count: int, **settings: object) -> None:
        results = self.model.generate_batch(
            self.prompts, max_length=count, end_token=[], include_prompt_in_result=False, **self.cached, **settings
        )
        assert all(len(result.sequences_ids[0]) == count for result in results)

    def read(self, rows: int, length: int) -> None:
        self.prompts, self.cached = self.make_prompts(rows, length), {}
        if length > LONG_PROMPT:
            # It keeps the state of a static prompt for `step`. So each must differ, or it would not be read again.
            self.long_reads += 1
            static = [self.words[self.long_reads], *self.prompts[0][1:-1]]
            self.prompts, self.cached = [self.prompts[0][-1:]], {"static_prompt": static}
        self.generate(1)

    def step(self, count: int) -> float:
        """CTranslate2 cannot go on with a call, so it reads the prompts again and is timed from their first tokens."""
        chosen_at: dict[int, float] = {}
        self.generate(1 + count, callback=lambda token: chosen_at.update({token.step: time.perf_counter()}))
        assert len(chosen_at) == 1 + count
        return max(chosen_at.values()) - min(chosen_at.values())

    def beams(self, beams: int, length: int, count: int) -> None:
        results = self.model.translate_batch(
            self.make_prompts(1, length), beam_size=beams, min_decoding_length=count, max_decoding_length=count
        )
        assert len(results[0].hypotheses[0]) == count


if __name__ == "__main__":
    side.answer_lines(Engine(Path(sys.argv[1]), sys.argv[2], int(sys.argv[3])))
