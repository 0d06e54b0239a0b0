"""Keeps the measured rows in a JSON file, so that some can be measured again and the docs written from them all."""

import json
from pathlib import Path
from typing import Any


class Results:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.rows: dict[str, Any] = json.loads(path.read_text()) if path.exists() else {}

    def __contains__(self, case: object) -> bool:
        return str(case) in self.rows

    def __getitem__(self, case: object) -> Any:
        return self.rows[str(case)]

    def save(self, case: object, row: object) -> None:
        self.rows[str(case)] = row
        partial = self.path.with_suffix(".partial")
        partial.write_text(json.dumps(self.rows, indent=1) + "\n")
        partial.replace(self.path)
