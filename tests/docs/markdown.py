"""Finds the fenced blocks, the links and the anchors of a Markdown page."""

import re
import textwrap
from collections import Counter
from pathlib import Path
from typing import NamedTuple

FENCE = re.compile(r"^ *(`{3,}|~{3,})([^\n]*)\n(.*?)^ *\1 *$", re.MULTILINE | re.DOTALL)


class Block(NamedTuple):
    line: int
    words: list[str]  # Those after the opening fence: the language, and what kind of block it is.
    code: str


def blocks(page: str) -> list[Block]:
    return [
        Block(page.count("\n", 0, found.start()) + 1, found[2].lower().split(), textwrap.dedent(found[3]))
        for found in FENCE.finditer(page)
    ]


def anchors(page: str) -> set[str]:
    """As GitHub makes them of the headings. A heading that repeats gets a number."""
    seen: Counter[str] = Counter()
    for heading in re.findall(r"^#{1,6} +(.*?) *$", FENCE.sub("", page), re.MULTILINE):
        text = re.sub(r"\[(.*?)\]\(.*?\)", r"\1", heading)
        seen[re.sub(r"[^\w\- ]", "", text.lower()).replace(" ", "-")] += 1
    return {f"{name}-{i}" if i else name for name, count in seen.items() for i in range(count)}


def relative_links(page: str) -> list[str]:
    prose = re.sub(r"`[^`]*`", "code", FENCE.sub("", page))
    found = re.findall(r'\]\(([^)\s]+)|^\[[^\]]+\]: +(\S+)|\b(?:src|href)="([^"]+)"', prose, re.MULTILINE)
    return [target for target in map("".join, found) if not re.match(r"[a-z]+:", target)]


def broken_links(path: Path) -> list[str]:
    def resolves(link: str) -> bool:
        name, _, anchor = link.partition("#")
        target = path.parent / name if name else path
        return target.exists() and (not anchor or target.suffix == ".md" and anchor in anchors(target.read_text()))

    return [link for link in relative_links(path.read_text()) if not resolves(link)]
