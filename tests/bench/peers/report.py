"""Writes the results as Markdown tables and one chart."""

import re
from pathlib import Path

from costs import Fidelity, Memory
from speed import Comparison

ENGINES = ("gradus", "llama.cpp", "CTranslate2")


def line(*cells: object) -> str:
    return "| " + " | ".join(map(str, cells)) + " |\n"


def heading(*cells: str) -> str:
    return line(*cells) + "|---" * len(cells) + "|\n"


def speed_line(row: Comparison) -> str:
    def shown(rate: float) -> str:
        return f"{1000 / rate:,.0f} ms" if row.work.startswith("start") else f"{rate:,.0f}"

    rates = [shown(row.rates[engine]) if engine in row.rates else "" for engine in ENGINES]
    if row.bandwidth_share is not None:
        rates[0] += f" ({row.bandwidth_share:.0%})"
    ratio = f"{row.ratio:.2f}" + (" (short)" if row.ratio < row.target else "")
    return line(row.work, row.model, row.weights, *rates, ratio, f"{row.target:.2g}")


def fidelity_line(row: Fidelity) -> str:
    cells = [f"{row.divergence[engine]:.3g} at {row.bits[engine]:.2f} bits" for engine in ENGINES[:2]]
    return line(row.model, row.weights, *cells)


def memory_line(row: Memory) -> str:
    return line(row.model, row.weights, f"{row.prompt:,}", f"{row.peak:.0f}", f"{row.bound:.0f}")


def draw(rows: list[Comparison], path: Path) -> None:
    import matplotlib.pyplot as plt

    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "gradus", "font.size": 9})
    works = list(dict.fromkeys(row.work for row in rows))
    heights = [sum(row.work == work for row in rows) + 0.4 for work in works]
    figure, panels = plt.subplots(len(works), sharex=True, figsize=(7, 9), height_ratios=heights, layout="constrained")
    for panel, work in zip(panels, works, strict=True):
        shown = [row for row in rows if row.work == work][::-1]
        colours = ["#2a6f97" if row.ratio >= row.target else "#c8803c" for row in shown]
        bars = panel.barh([f"{row.model} {row.weights}" for row in shown], [row.ratio for row in shown], color=colours)
        panel.bar_label(bars, fmt="%.2f", padding=3)
        panel.axvline(1, color="black", linewidth=0.8)
        panel.set_title(work, loc="left", fontweight="bold")
        panel.spines[["top", "right"]].set_visible(False)
    panels[-1].set_xlabel("Speed of gradus over that of the faster peer. Orange is short of its target.")
    figure.savefig(path, metadata={"Date": None})


def rewrite(page: Path, sections: dict[str, str]) -> None:
    """Replaces what stands between `<!-- name -->` and `<!-- end -->`."""
    text = page.read_text()
    for name, body in sections.items():
        place = re.search(f"<!-- {name} -->\n(.*?)<!-- end -->", text, re.DOTALL)
        if place is None:
            raise RuntimeError(f"{page} has no place for '{name}'")
        text = text[: place.start(1)] + body + text[place.end(1) :]
    page.write_text(text)
