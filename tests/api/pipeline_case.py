"""The base of the tests of a Python pipeline. Once released, this file is never edited."""

import contextlib
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from counting_case import CountingCase

import gradus


class PipelineCase(CountingCase):
    def setUp(self) -> None:
        super().setUp()
        self.pipeline = gradus.Pipeline(self.model, threads=1)

    def use_model(self, **how: Any) -> None:
        super().use_model(**how)
        self.pipeline = gradus.Pipeline(self.model, threads=1)

    @contextlib.contextmanager
    def standard_error(self) -> Iterator[Path]:
        """Gives the file that takes it meanwhile, whether Python or C++ writes."""
        path, usual = self.folder / "standard_error", os.dup(2)
        with path.open("w") as file:
            os.dup2(file.fileno(), 2)
        try:
            yield path
        finally:
            sys.stderr.flush()
            os.dup2(usual, 2)
            os.close(usual)
