"""Usage: pins.py FOLDER

Lists the names of the reference in FOLDER that no file of tests/api uses. It compares words, so it cannot tell two
members of one name apart.
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

from entries import Reference

PINS = Path(__file__).resolve().parents[1] / "api"
NOT_CODE = re.compile(
    r"""
    //[^\n]* | /\*.*?\*/ | \#include[^\n]*
    | R"(\w*)\(.*?\)\1" | "(?:\\.|[^"\\])*" | (?<!\w)'(?:\\.|[^'\\])+'
    """,
    re.VERBOSE | re.DOTALL,
)
NEVER_SPELT = re.compile(
    r"""
    ::operator\b | ::~
    | ^(@\w+)?$                    # An enumeration with no name.
    | ::unspecified::(\w+)(::\2)?$ # Such a type's members are promised, but not its name.
    | ^gradus_\w+::reserved$       # Padding in C.
    """,
    re.VERBOSE,
)


def words_in(source: str) -> set[str]:
    return set(re.findall(r"\w+", NOT_CODE.sub(" ", source)))


def used_words() -> set[str]:
    return {word for file in PINS.glob("*.[ch]*") for word in words_in(file.read_text())}


def promised_names(reference: Reference) -> Iterator[str]:
    for name, entry in reference.entries():
        if not NEVER_SPELT.search(name):
            yield name
        yield from (f"{name}::{value.findtext('name')}" for value in entry.findall("enumvalue"))


def unused_names(reference: Reference, used: set[str]) -> list[str]:
    return sorted({name for name in promised_names(reference) if name.rpartition("::")[2] not in used})


if __name__ == "__main__":
    unused = unused_names(Reference(Path(sys.argv[1])), used_words())
    print(*unused, sep="\n")
    sys.exit(1 if unused else 0)
