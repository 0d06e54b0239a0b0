"""Usage: entries.py FOLDER

Lists what the reference in FOLDER lacks. It reads Doxygen's XML, since Doxygen's own warnings miss many cases.
"""

import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from xml.etree.ElementTree import Element, parse

CLASSES = ("class", "struct", "union")
FAILURES = "detaileddescription//parameterlist[@kind='exception']//parametername"


@dataclass(frozen=True, order=True)
class Gap:
    file: str
    line: int
    name: str
    lack: str

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: {self.name}: {self.lack}"


def parent(name: str) -> str:
    return name.rpartition("::")[0]


def text_of(element: Element | None) -> str:
    return "" if element is None else "".join(element.itertext()).strip()


def needs_no_sentence(entry: Element) -> bool:
    """Its class's sentence does for a special member that is defaulted or deleted, and a constructor with failures."""
    is_special = entry.get("kind") == "function" and text_of(entry.find("type")) in ("", "constexpr")
    if is_special and entry.find(FAILURES) is not None:
        return True
    is_generated = re.search(r"=\s*(default|delete)$", entry.findtext("argsstring", "")) is not None
    return is_generated and (is_special or entry.findtext("name") == "operator=")


class Reference:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.compounds = [each for file in (folder / "xml").glob("*.xml") for each in parse(file).iter("compounddef")]
        self.classes = {
            each.findtext("compoundname", ""): each for each in self.compounds if each.get("kind") in CLASSES
        }
        topics = [each for each in self.compounds if each.get("kind") == "group"]
        self.in_topics = {each.get("id") for topic in topics for each in topic.iter("memberdef")}
        self.in_topics |= {each.get("refid") for topic in topics for each in topic.iter("innerclass")}
        for page in folder.glob("concept*.html"):  # The XML does not give a concept's topic.
            if 'class="ingroups"' in page.read_text():
                self.in_topics.add(page.stem)
        codes = next(entry for name, entry in self.entries() if name == "gradus::failure_code")
        self.codes = {value.findtext("name") for value in codes.iter("enumvalue")}

    def is_private(self, name: str) -> bool:
        return name in self.classes and (self.classes[name].get("prot") == "private" or self.is_private(parent(name)))

    def entries(self) -> Iterator[tuple[str, Element]]:
        for compound in self.compounds:
            scope = compound.findtext("compoundname", "")
            if self.is_private(scope):
                continue
            if compound.get("kind") in (*CLASSES, "concept"):
                yield scope, compound
            for member in compound.iter("memberdef"):
                if member.get("prot") != "private" and member.get("kind") != "define":
                    name = member.findtext("name", "")
                    yield (
                        f"{scope}::{name}" if scope in self.classes else member.findtext("qualifiedname", name),
                        member,
                    )

    def thrown_by(self, place: Element) -> set[str]:
        """The codes that a function's own body names. Those of the functions that it calls are beyond this check."""
        if "bodyfile" not in place.attrib:
            return set()
        lines = (self.folder / "input" / place.attrib["bodyfile"]).read_text().splitlines()
        body = "\n".join(lines[int(place.attrib["bodystart"]) - 1 : max(0, int(place.attrib["bodyend"]))])
        codes = set(re.findall(r"(?:fail|throw failure)\(\s*failure_code::(\w+)", body))
        return codes | ({"invalid_argument"} if re.search(r"\bvalid\(", body) else set())

    def lacks_of(self, name: str, entry: Element) -> Iterator[str]:
        if not text_of(entry.find("briefdescription")) and not needs_no_sentence(entry):
            yield "no description"
        if parent(name) not in self.classes and entry.get("id") not in self.in_topics:
            yield "its file is in no topic of topics.ini"
        listed = entry.findall(FAILURES)
        codes = {text_of(each).removeprefix("failure_code::") for each in listed}
        yield from (f"{code} is no failure_code" for code in codes - self.codes if not code.startswith("std::"))
        if entry.get("kind") == "function":
            for place in entry.findall("location"):
                yield from (f"no \\throws {code}" for code in self.thrown_by(place) - codes)

    def gaps(self) -> list[Gap]:
        found = {}
        for name, entry in self.entries():
            for place in entry.findall("location"):
                file, line = (
                    place.get("declfile", place.get("file", "")),
                    int(place.get("declline", place.get("line", 0))),
                )
                lacks = [(name, lack) for lack in self.lacks_of(name, entry)]
                for value in entry.findall("enumvalue"):
                    if not text_of(value.find("briefdescription")):
                        lacks.append((f"{name}::{value.findtext('name')}", "no description"))
                for each, lack in lacks:  # An inherited member is listed once, and not for each class that has it.
                    found[file, line, each.rpartition("::")[2], lack] = Gap(file, line, each, lack)
        return sorted(found.values())


if __name__ == "__main__":
    gaps = Reference(Path(sys.argv[1])).gaps()
    print(*gaps, sep="\n")
    sys.exit(1 if gaps else 0)
