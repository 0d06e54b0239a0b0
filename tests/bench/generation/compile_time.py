"""Times the compilation of examples/lessons/own_model.cpp, in turn with a file that only includes two of Thrust's headers.

Usage: compile_time.py [COMPILER]
"""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]


def seconds(source: Path, level: str) -> float:
    compiler = sys.argv[1] if len(sys.argv) > 1 else "g++"
    flags = [
        "-std=c++20",
        level,
        "-fopenmp",
        f"-I{ROOT / 'include'}",
        "-DTHRUST_DEVICE_SYSTEM=THRUST_DEVICE_SYSTEM_CPP",
    ]
    begun = time.perf_counter()
    subprocess.run([compiler, *flags, "-S", source, "-o", "-"], check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - begun


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        plain = Path(folder) / "plain.cpp"
        plain.write_text("#include <thrust/host_vector.h>\n#include <thrust/sort.h>\n")
        for level in ("-O0", "-O2"):
            pairs = [(seconds(ROOT / "examples" / "lessons" / "own_model.cpp", level), seconds(plain, level)) for _ in range(5)]
            ours, theirs = (statistics.median(column) for column in zip(*pairs, strict=True))
            print(
                f"{level}: {ours:.2f} s against {theirs:.2f} s, ratio {statistics.median(a / b for a, b in pairs):.1f}"
            )
