"""Compiles each mistake, and holds its diagnostic to the promise: one error, short, with the culprits and the line.

Usage: check.py COMPILER [FLAG]...
"""

import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
MOST_LINES = 8
MARK = "// the mistake"


@dataclass
class Mistake:
    path: Path
    macro: str
    line: int
    culprits: list[str]


def mistakes() -> Iterator[Mistake]:
    for path in [*sorted(HERE.glob("*.cpp")), ROOT / "examples" / "lessons" / "shape_error.cpp"]:
        macro, culprits = "", list[str]()
        for number, text in enumerate(path.read_text().splitlines(), 1):
            if opening := re.match(r"(?:#ifdef (\w+) +//|// error:) (.*)", text):
                macro, culprits = opening[1] or "EXAMPLE", opening[2].split(" ; ")
            elif text.endswith(MARK):
                yield Mistake(path, macro, number, culprits)


def plain(text: str) -> str:
    return re.sub(r"gradus::|\s", "", text)


def faults_in(mistake: Mistake, lines: list[str]) -> Iterator[str]:
    if (errors := sum("error:" in line for line in lines)) != 1:
        yield f"{errors} errors"
    if len(lines) > MOST_LINES:
        yield f"{len(lines)} lines"
    if not any(f"{mistake.path.name}:{mistake.line}:" in line for line in lines):
        yield "the user's line is missing"
    yield from (f"{name} is missing" for name in mistake.culprits if plain(name) not in plain("".join(lines)))


def main(compiler: list[str]) -> int:
    clang = "clang" in subprocess.run([compiler[0], "--version"], capture_output=True, text=True).stdout
    command = [*compiler, "-std=c++20", "-fno-caret-diagnostics" if clang else "-fno-diagnostics-show-caret"]
    failed = 0
    with tempfile.TemporaryDirectory() as folder:
        header = Path(folder) / "prelude.hpp"
        header.write_text("#include <gradus/models.hpp>\n")
        output_flags = ["-fpch-instantiate-templates", f"-o{header}.pch"] if clang else [f"-o{header}.gch"]
        subprocess.run([*command, header, *output_flags], check=True)
        cases = list(mistakes())
        for mistake in cases:
            arguments = ["-include", str(header), "-fsyntax-only", f"-D{mistake.macro}", str(mistake.path)]
            output = subprocess.run([*command, *arguments], capture_output=True, text=True).stderr
            noise = r"In file included from|\s+from |\d+ errors? generated"
            lines = [line for line in output.splitlines() if not re.match(noise, line)]
            if faults := list(faults_in(mistake, lines)):
                failed += 1
                print(f"{mistake.macro}: {', '.join(faults)}", *lines, sep="\n    ")
    print(f"{len(cases) - failed} passed, {failed} failed")
    return 1 if failed or not cases else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
