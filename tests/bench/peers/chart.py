"""Draws the ratios, with a panel for each kind of work."""

from pathlib import Path

import plan
from speed import Comparison


def draw(rows: dict[plan.Speed, Comparison], path: Path) -> None:
    import matplotlib.pyplot as plt

    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "gradus", "font.size": 9})
    works: dict[str, list[plan.Speed]] = {}
    for case in rows:
        works.setdefault(case.work.name, []).append(case)
    decoding = [work for work in works if work.startswith("decode")]
    columns = (decoding, [work for work in works if work not in decoding])
    widest = 1.15 * max(row.ratio for row in rows.values())
    figure = plt.figure(figsize=(9.5, 8.5), layout="constrained")
    for half, column in zip(figure.subfigures(1, 2), columns, strict=True):
        panels = half.subplots(len(column), sharex=True, height_ratios=[len(works[work]) + 0.2 for work in column])
        for panel, work in zip(panels, column, strict=True):
            cases = works[work]
            names = [f"{case.model} {case.weights}" for case in cases]
            colours = ["#2a6f97" if rows[case].ratio >= case.target else "#c8803c" for case in cases]
            panel.barh(names, [rows[case].ratio for case in cases], color=colours)
            panel.scatter([case.target for case in cases], names, marker="|", color="black", linewidths=1.2)
            for name, case in zip(names, cases, strict=True):
                panel.text(max(rows[case].ratio, case.target, 1) + 0.05, name, f"{rows[case].ratio:.2f}", va="center")
            panel.axvline(1, color="grey", linewidth=0.6)
            panel.set(xlim=(0, widest), ylim=(len(cases) - 0.4, -0.6))
            panel.set_title(work, loc="left", fontweight="bold", fontsize=10)
            panel.spines[["top", "right"]].set_visible(False)
    figure.supxlabel(
        "Speed of gradus over that of the fastest peer. Ticks are targets, and orange is short.", fontsize=9
    )
    figure.savefig(path, metadata={"Date": None})
