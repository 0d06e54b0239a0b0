"""The base of the tests on the counting model. Once released, this file is never edited."""

import os
import tempfile
import unittest
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from unittest import mock

from counting_model import write_model

# A tiny Llama with random weights and no tokenizer, for what only a model that attends can show.
LLAMA = Path(__file__).parents[1] / "parity" / "checkpoints" / "llama"

# Only a test that fails waits for this many seconds.
PATIENCE = 300


class CountingCase(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.model = write_model(self.folder / "model")
        self.enterContext(mock.patch.dict(os.environ, HF_HUB_OFFLINE="1", XDG_STATE_HOME=str(self.folder)))
        os.environ.pop("GRADUS_API_KEY", None)

    def use_model(self, **how: Any) -> None:
        self.model = write_model(Path(tempfile.mkdtemp(dir=self.folder), "model"), **how)

    def file(self, name: str, text: str) -> Path:
        (self.folder / name).write_text(text)
        return self.folder / name

    def assert_near(self, actual: Sequence[float], expected: Sequence[float]) -> None:
        self.assertEqual(len(actual), len(expected))
        self.assertLess(distance(actual, expected), 1e-4, (actual, expected))


def distance(first: Sequence[float], second: Sequence[float]) -> float:
    return max(abs(a - b) for a, b in zip(first, second, strict=True))
