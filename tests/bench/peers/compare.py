"""Times gradus in turn with its peers. `run`, beside this file, installs and builds what it needs."""

import argparse
import importlib.metadata
import os
import re
import subprocess
from collections.abc import Iterator
from dataclasses import asdict, replace
from pathlib import Path

import chart
import costs
import plan
import report
import speed
from convert import Converted
from results import Results
from sides import Engines, processor

# Every converter and engine inherits these. `run` removes the telemetry of OpenVINO and NNCF.
NO_TELEMETRY = {"HF_HUB_DISABLE_TELEMETRY": "1", "ORT_DISABLE_TELEMETRY": "1"}
QUICK_ROUNDS = 3


def machine(engines: Engines) -> str:
    built = subprocess.check_output([engines.program("llama_side")], text=True)
    features = ", ".join(re.findall(r"([A-Z0-9_]+) = 1", built))
    version = importlib.metadata.version
    return (
        f"On this {processor('model name')}, {engines.threads} threads read {speed.limit(engines, 'bandwidth'):.1f} "
        f"GB/s and do {speed.limit(engines, 'flops'):.0f} GFLOP/s.\nCTranslate2 is {version('ctranslate2')}, OpenVINO "
        f"{version('openvino')} and ONNX Runtime GenAI {version('onnxruntime-genai')}, on ONNX Runtime "
        f"{version('onnxruntime')}. llama.cpp is that of\nllama-cpp-python {version('llama-cpp-python')}, built with "
        f"{features}.\n"
    )


def measure(engines: Engines, cases: list[plan.Case]) -> Iterator[tuple[plan.Case, object]]:
    """Prints each row as soon as it is measured."""
    if speeds := [case for case in cases if isinstance(case, plan.Speed)]:
        print(report.SPEED_HEADING, end="", flush=True)
    for timed, comparison in speed.compare(engines, speeds):
        print(report.speed_line(timed, comparison), end="", flush=True)
        yield timed, asdict(comparison)
    for case in cases:
        if isinstance(case, plan.Fidelity):
            fidelity = costs.fidelity(engines, case)
            print(f"{case}: {report.fidelity_cell(fidelity)}", flush=True)
            yield case, asdict(fidelity)
        elif isinstance(case, plan.Memory):
            memory = costs.memory(engines, case)
            print(f"{case}: {memory.peak:.0f} MB, of {memory.bound:.0f} allowed", flush=True)
            yield case, asdict(memory)


def chosen(given: argparse.Namespace, results: Results) -> list[plan.Case]:
    def wanted(case: plan.Case) -> bool:
        if given.quick and not plan.is_quick(case):
            return False
        if given.only is not None:
            return re.search(given.only, str(case)) is not None
        # A peer's fidelity does not change from run to run.
        lasting = isinstance(case, plan.Fidelity) and case.engine != "gradus"
        return case not in results or not (given.write or lasting)

    rounds = given.rounds or (QUICK_ROUNDS if given.quick else None)
    cases = filter(wanted, plan.cases())
    return [replace(case, rounds=rounds) if rounds and isinstance(case, plan.Speed) else case for case in cases]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, help="instead of 5, or 3 for the slow rows")
    parser.add_argument("--only", help="a regular expression, such as 'batch 8 GPT-2 q' or 'fidelity.*gradus'")
    parser.add_argument("--list", action="store_true", help="name the rows that would be measured")
    parser.add_argument("--repack", action="store_true", help="remake packed folders that are older than `gradus`")
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument("--quick", action="store_true", help="the small model's main rows, which are not saved")
    choice.add_argument("--write", action="store_true", help="write docs/ from the saved rows, measuring any it lacks")
    given = parser.parse_args()
    os.environ.update(NO_TELEMETRY)
    engines = Engines(Converted(given.build.resolve()), given.threads)
    results = Results(given.build / "peers" / f"results-{given.threads}-threads.json")
    cases = chosen(given, results)
    if given.only is not None and not cases:
        parser.error(f"no row matches '{given.only}'. --list names them")
    if given.list:
        print(*cases, sep="\n")
        return

    if given.repack:
        engines.files.drop_stale_packs()
    if any(isinstance(case, plan.Speed) for case in cases):
        print(described := machine(engines))
        if not given.quick:
            results.save("machine", described)
    for case, row in measure(engines, cases):
        if not given.quick:
            results.save(case, row)
    if given.write:
        if missing := [str(case) for case in plan.cases() if case not in results]:
            parser.error(f"these rows are not measured yet: {'; '.join(missing)}")
        docs = Path(__file__).parents[3] / "docs"
        report.rewrite(docs / "performance.md", report.sections(results))
        chart.draw(report.speed_rows(results), docs / "performance.svg")


if __name__ == "__main__":
    main()
