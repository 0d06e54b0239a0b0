"""Tells whether the declarations in a block of code are public ones of the headers.

They are compared token for token, without comments, attributes and the bodies of functions. A class may show only some
of its members, in their order.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

TOKEN = re.compile(
    r"""(?P<skipped> //[^\n]* | /\*.*?\*/ | ^[ ]*\#(?:\\\n|[^\n])* | \[\[.*?\]\]
                   | ^GRADUS_\w+\([^\n]*\)$ | \bGRADUS_(?:DEFINITION|PORTABLE|INLINE)\b )
      | R"(?P<mark>\w*)\(.*?\)(?P=mark)" | "(?:\\.|[^"\\\n])*" | \d[\w']* | '(?:\\.|[^'\\\n])*' | \w+ | :: | \S""",
    re.VERBOSE | re.MULTILINE | re.DOTALL,
)
CLOSING = {"(": ")", "[": "]", "{": "}"}

# What can follow braces that are part of a declaration, such as a default value. Any others are a function's body.
AFTER_A_VALUE = {";", ",", "{", ">", "&", "|", ".", "("}


@dataclass
class Declaration:
    head: list[str]
    members: list["Declaration"] = field(default_factory=list)


def groups(tokens: list[str]) -> Iterator[list[str]]:
    """Each token alone, but brackets together with all that they hold."""
    start, depth = 0, 0
    for place, token in enumerate(tokens):
        depth += (token in CLOSING) - (token in CLOSING.values())
        if depth == 0:
            yield tokens[start : place + 1]
            start = place + 1
    if tokens[start:]:
        yield tokens[start:]


def keyword(head: list[list[str]]) -> str:
    """The first word after any list of template parameters."""
    depth = 0
    for first, *_ in head:
        depth += (first == "<") - (first == ">")
        if depth == 0 and first not in ("template", "inline", ">"):
            return first
    return ""


def without_initialisers(head: list[list[str]]) -> list[list[str]]:
    for place in range(1, len(head)):
        if head[place] == [":"] and head[place - 1][-1] in (")", "noexcept"):
            return head[:place]
    return head


def joined(head: list[list[str]]) -> list[str]:
    return [token for group in head for token in group]


def public(tokens: list[str], visible: bool = True) -> Iterator[Declaration]:
    parts = list(groups(tokens))
    head: list[list[str]] = []
    for part, following in zip(parts, [*parts[1:], [""]], strict=False):
        found: Iterable[Declaration]
        if part == [":"] and head in ([["public"]], [["protected"]], [["private"]]):
            visible, found = head == [["public"]], []
        elif part == [";"]:
            found = [Declaration(joined(head))] if head else []
        elif part[0] == "{" and (keyword(head) == "namespace" or head == [["extern"], ['"C"']]):
            found = public(part[1:-1], ["detail"] not in head or head[-1] == ["exposed"])
        elif part[0] == "{" and keyword(head) in ("class", "struct"):
            found = [Declaration(joined(head), list(public(part[1:-1], keyword(head) == "struct")))]
        elif part[0] == "{" and following[0] not in AFTER_A_VALUE:
            found = [Declaration(joined(without_initialisers(head)))]
        else:
            head.append(part)
            continue
        if visible or head == [["namespace"], ["exposed"]]:
            yield from found
        head = []
    if head and visible:
        yield Declaration(joined(head))


def parse(code: str) -> list[Declaration]:
    return list(public([found[0] for found in TOKEN.finditer(code) if not found["skipped"]]))


def with_members(declarations: Iterable[Declaration]) -> Iterator[Declaration]:
    for declaration in declarations:
        yield declaration
        yield from with_members(declaration.members)


def matches(shown: Declaration, real: Declaration) -> bool:
    rest = iter(real.members)
    return shown.head == real.head and all(any(matches(member, each) for each in rest) for member in shown.members)


class Headers:
    def __init__(self, texts: Iterable[str]) -> None:
        self.declared = [declaration for text in texts for declaration in with_members(parse(text))]

    def lacks(self, code: str) -> list[str]:
        """The heads of the declarations in `code` that no header has."""
        shown = parse(code)
        if not shown:
            return ["no declaration"]
        return [" ".join(each.head) for each in shown if not any(matches(each, real) for real in self.declared)]
