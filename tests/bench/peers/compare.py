"""Times gradus in turn with llama.cpp and CTranslate2. `run`, beside this file, installs and builds what it needs."""

import argparse
import importlib.metadata
import re
import subprocess
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TypeVar

import costs
import report
import speed
from sides import Engines

Row = TypeVar("Row")
Wanted = Callable[..., bool]
DECODERS = {"SmolLM2-135M": "bf16", "GPT-2": "f32"}  # With the format of their checkpoints.
FORMATS = ("f32", "bf16", "q8", "q4")


def machine(engines: Engines) -> str:
    built = subprocess.check_output([engines.build / "bin/bench_llama_side"], text=True)
    features = ", ".join(re.findall(r"([A-Z0-9_]+) = 1", built))
    version = importlib.metadata.version
    return (
        f"{engines.threads} threads read {speed.limit(engines, 'bandwidth'):.1f} GB/s and do "
        f"{speed.limit(engines, 'flops'):.0f} GFLOP/s. CTranslate2 is {version('ctranslate2')}. llama.cpp is that of "
        f"llama-cpp-python\n{version('llama-cpp-python')}, built with {features}.\n"
    )


def speeds(engines: Engines, wanted: Wanted, rounds: int) -> Iterator[speed.Comparison]:
    works = ("decode, batch 1", "decode, batch 8", "prefill 512")
    cases = [(work, model, weights) for work in works for model in DECODERS for weights in FORMATS]
    cases += [("4 beams", "t5-small", weights) for weights in ("f32", "q8")]
    cases += [("decode after 4,096", "SmolLM2-135M", weights) for weights in ("bf16", "q8")]
    for work, model, weights in filter(lambda case: wanted(*case), cases):
        yield speed.compare(engines, work, model, weights, rounds)
    for model, stored in DECODERS.items():
        if wanted("start", model):
            yield speed.compare_starts(engines, model, stored, rounds)


def fidelities(engines: Engines, wanted: Wanted) -> Iterator[costs.Fidelity]:
    cases = [(model, weights) for model in DECODERS for weights in ("q8", "q4")]
    return (costs.fidelity(engines, *case) for case in cases if wanted("fidelity", *case))


def memories(engines: Engines, wanted: Wanted) -> Iterator[costs.Memory]:
    prompts = (("SmolLM2-135M", 400), ("SmolLM2-135M", 4000), ("GPT-2", 100), ("GPT-2", 1000))
    cases = [(model, weights, prompt) for weights in ("f32", "q4") for model, prompt in prompts]
    return (costs.memory(engines, *case) for case in cases if wanted("memory", *case))


def tabulate(heading: str, rows: Iterable[Row], line: Callable[[Row], str]) -> tuple[list[Row], str]:
    """Prints each row as soon as it is measured."""
    kept = []
    print(f"\n{heading}", end="")
    for row in rows:
        kept.append(row)
        print(line(row), end="", flush=True)
    return kept, heading + "".join(map(line, kept))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=5)
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument("--only", default="", help="a regular expression, such as 'batch 8 GPT-2 q' or 'fidelity'")
    choice.add_argument("--write", action="store_true", help="rewrite the tables and the chart in docs/")
    given = parser.parse_args()
    engines = Engines(given.build.resolve(), given.threads)

    def wanted(*case: object) -> bool:
        return re.search(given.only, " ".join(map(str, case))) is not None

    sections = {"machine": machine(engines)}
    print(sections["machine"], end="")
    heading = report.heading("Work", "Model", "Weights", *report.ENGINES, "Ratio", "Target")
    rows, sections["speed"] = tabulate(heading, speeds(engines, wanted, given.rounds), report.speed_line)
    heading = report.heading("Model", "Weights", "gradus", "llama.cpp")
    _, sections["fidelity"] = tabulate(heading, fidelities(engines, wanted), report.fidelity_line)
    heading = report.heading("Model", "Weights", "Prompt", "Peak, MB", "Bound, MB")
    _, sections["memory"] = tabulate(heading, memories(engines, wanted), report.memory_line)
    if given.write:
        docs = Path(__file__).parents[3] / "docs"
        report.rewrite(docs / "performance.md", sections)
        report.draw(rows, docs / "performance.svg")


if __name__ == "__main__":
    main()
