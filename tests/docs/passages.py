"""Tells whether a block of code was cut, whole, from an example."""

import textwrap
from collections.abc import Iterable


def is_passage(code: str, examples: Iterable[str]) -> bool:
    """Whether it is consecutive lines of one example, apart from an indentation that they all have."""
    wanted = textwrap.dedent(code).strip("\n").splitlines()
    for example in examples if wanted else []:
        lines = example.splitlines()
        for start, line in enumerate(lines):
            if line.strip() == wanted[0].strip():
                passage = "\n".join(lines[start : start + len(wanted)])
                if textwrap.dedent(passage).splitlines() == wanted:
                    return True
    return False
