"""The base of the tests that run a command. Once released, this file is never edited."""

import json
import os
import subprocess
from pathlib import Path
from typing import Any

from counting_case import PATIENCE, CountingCase

GRADUS = Path(os.environ["GRADUS_BIN"], "gradus")


class CommandCase(CountingCase):
    def run_gradus(
        self, command: str, *flags: str | Path, text: str = "", status: int = 0
    ) -> subprocess.CompletedProcess[str]:
        arguments: list[str | Path] = [GRADUS, command, "--model", self.model, *flags]
        done = subprocess.run(arguments, input=text, capture_output=True, text=True, timeout=PATIENCE)
        self.assertEqual(done.returncode, status, done.stderr)
        return done

    def words(self, command: str, *flags: str | Path, text: str = "") -> list[str]:
        return self.run_gradus(command, *flags, text=text).stdout.split()

    def answers(self, command: str, lines: list[Any], *flags: str | Path, status: int = 0) -> list[Any]:
        text = "".join(json.dumps(line) + "\n" for line in lines)
        flags = ("--json", *flags) if command == "generate" else flags
        output = self.run_gradus(command, "--input", "-", *flags, text=text, status=status).stdout
        return [json.loads(line) for line in output.splitlines()]

    def texts(self, lines: list[Any], *flags: str | Path) -> list[str]:
        return [answer["sequences"][0]["text"] for answer in self.answers("generate", lines, *flags)]

    def logprobs(self, prompt: object, continuation: object, *flags: str | Path) -> Any:
        (answer,) = self.answers("score", [{"prompt": prompt, "continuation": continuation}], *flags)
        return answer["logprobs"]
