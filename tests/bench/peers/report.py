"""Writes the results as Markdown tables."""

import re
from pathlib import Path

import costs
import plan
from results import Results
from sides import PEERS
from speed import Comparison

ENGINES = ("gradus", *PEERS)
FORMAT_NAMES = {
    "llama.cpp": {"q8": "q8_0", "q4": "q4_0", "Q4_K_M": "Q4_K_M, importance matrix"},
    "OpenVINO": {"q8": "int8", "q4": "int4"},
    "ONNX Runtime": {"q8": "int8", "q4": "int4"},
}


def line(*cells: object) -> str:
    return "| " + " | ".join(map(str, cells)) + " |\n"


def heading(*cells: str) -> str:
    return line(*cells) + "|---" * len(cells) + "|\n"


SPEED_HEADING = heading("Work", "Model", "Weights", *ENGINES, "Ratio", "Target")
MEMORY_HEADING = heading("Model", "Weights", "Prompt", "Peak, MB", "Bound, MB")


def speed_line(case: plan.Speed, row: Comparison) -> str:
    def shown(rate: float) -> str:
        return f"{1000 / rate:,.0f} ms" if case.work.name == plan.START else f"{rate:,.{int(rate < 20)}f}"

    rates = [shown(row.rates[engine]) if engine in row.rates else "" for engine in ENGINES]
    if row.bandwidth_share is not None:
        rates[0] += f" ({row.bandwidth_share:.0%}{', short' if row.bandwidth_share < case.least_share else ''})"
    ratio = f"{row.ratio:.2f}" + (" (short)" if row.ratio < case.target else "")
    target = f"{case.target:.2g}" + (f"; {case.least_share:.0%}" if case.least_share else "")
    return line(case.work.name, case.model, case.weights, *rates, ratio, target)


def fidelity_cell(row: costs.Fidelity) -> str:
    return f"{row.divergence:.3g} at {row.bits:.2f} bits"


def memory_line(case: plan.Memory, row: costs.Memory) -> str:
    return line(case.model, case.weights, f"{case.prompt:,}", f"{row.peak:.0f}", f"{row.bound:.0f}")


def speed_rows(results: Results) -> dict[plan.Speed, Comparison]:
    works = list(dict.fromkeys(case.work.name for case in plan.speeds()))
    cases = sorted(plan.speeds(), key=lambda case: works.index(case.work.name))
    return {case: Comparison(**results[case]) for case in cases}


def fidelity_table(results: Results) -> str:
    cells = {case: fidelity_cell(costs.Fidelity(**results[case])) for case in plan.fidelities()}
    models = list(dict.fromkeys(case.model for case in cells))
    table = heading("Engine", "Weights", *models)
    for engine, weights in dict.fromkeys((case.engine, case.weights) for case in cells):
        name = FORMAT_NAMES.get(engine, {}).get(weights, weights)
        table += line(engine, name, *(cells.get(plan.Fidelity(model, engine, weights), "") for model in models))
    return table


def sections(results: Results) -> dict[str, str]:
    memories = (memory_line(case, costs.Memory(**results[case])) for case in plan.memories())
    return {
        "machine": results["machine"],
        "speed": SPEED_HEADING + "".join(speed_line(*row) for row in speed_rows(results).items()),
        "fidelity": fidelity_table(results),
        "memory": MEMORY_HEADING + "".join(memories),
    }


def rewrite(page: Path, sections: dict[str, str]) -> None:
    """Replaces what stands between `<!-- name -->` and `<!-- end -->`."""
    text = page.read_text()
    for name, body in sections.items():
        place = re.search(f"<!-- {name} -->\n(.*?)<!-- end -->", text, re.DOTALL)
        if place is None:
            raise RuntimeError(f"{page} has no place for '{name}'")
        text = text[: place.start(1)] + body + text[place.end(1) :]
    page.write_text(text)
