"""Holds the compile time of some lessons to their targets, and fails if one is missed.

Each is compiled in turn with a yardstick: a file that only includes two of Thrust's headers, or the same lesson on the
headers of release 0.1.0, which are taken from Git. A figure is the median ratio of the CPU times.
"""

import argparse
import resource
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
RELEASE = "31f5656"
COMPILED = "-DGRADUS_COMPILED"


@dataclass
class Row:
    lesson: str
    flags: list[str]
    target: float
    against_release: bool = False


ROWS = [
    Row("first_text", [COMPILED], 6),
    Row("greedy_loop", [COMPILED], 6),
    Row("greedy_loop", [COMPILED, "-fsyntax-only"], 4),
    Row("own_model", [], 4),
    Row("first_text", [], 0.5, against_release=True),
]


def cpu_seconds(compiler: str, source: Path, tree: Path, flags: list[str]) -> float:
    def used() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    common = ["-std=c++20", "-O2", "-fopenmp", "-DTHRUST_DEVICE_SYSTEM=THRUST_DEVICE_SYSTEM_CPP"]
    before = used()
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([compiler, *common, f"-I{tree / 'include'}", *flags, "-c", source], check=True, cwd=folder)
    return used() - before


def meets_target(row: Row, compiler: str, rounds: int, scratch: Path) -> bool:
    source = ROOT / "examples" / "lessons" / f"{row.lesson}.cpp"
    yardstick = source if row.against_release else scratch / "thrust.cpp"
    pairs = [
        (cpu_seconds(compiler, source, ROOT, row.flags), cpu_seconds(compiler, yardstick, scratch, []))
        for _ in range(rounds)
    ]
    ours, theirs = (statistics.median(column) for column in zip(*pairs, strict=True))
    ratio = statistics.median(a / b for a, b in pairs)
    name = " ".join([row.lesson, *row.flags])
    verdict = "met" if ratio <= row.target else "MISSED"
    print(f"{name}: {ours:.2f} s against {theirs:.2f} s, ratio {ratio:.2f}, target {row.target} {verdict}", flush=True)
    return ratio <= row.target


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--compiler", default="g++")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument(
        "--quick", action="store_true", help="leave out the row against the release, which takes minutes"
    )
    given = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        (scratch / "thrust.cpp").write_text("#include <thrust/host_vector.h>\n#include <thrust/sort.h>\n")
        if not given.quick:
            archive = subprocess.check_output(["git", "-C", ROOT, "archive", RELEASE, "include"])
            subprocess.run(["tar", "-x", "-C", scratch], input=archive, check=True)
        rows = [row for row in ROWS if not (given.quick and row.against_release)]
        missed = sum(not meets_target(row, given.compiler, given.rounds, scratch) for row in rows)
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
