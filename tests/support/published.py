"""The entry point of test files that need published models, and have a class `Offline` for the cases that do not."""

import os
import subprocess
import sys
import unittest
from pathlib import Path
from typing import NoReturn


def main(programs: Path, what: str) -> NoReturn:
    probe = [str(programs / "gradus"), "generate", "--model", "openai-community/gpt2", "--input", os.devnull]
    if os.environ.get("CI") or subprocess.run(probe).returncode == 0:
        unittest.main()
    print(f"SKIPPED, for want of a download: the {what} that use published models")
    sys.exit(77 if unittest.main(defaultTest="Offline", exit=False).result.wasSuccessful() else 1)
