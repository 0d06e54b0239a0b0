"""Usage: prepare.py FOLDER

Copies the public part of each header into FOLDER for Doxygen, under its topic in topics.ini. Every line keeps its
number, so that a message about the copy also holds for the header.
"""

import configparser
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
LIBRARY = ROOT / "include" / "gradus"

# Internal aliases that stand for a type which has a page.
PLAIN_NAMES = {"scores_on": "scores", "thrust_range_of": "unspecified::thrust_range"}

# Each of these goes with the comment and the template head above it.
HEAD = r"^( *///.*\n)*( *template <.*\n)?(  requires .*\n)?"
LEFT_OUT = {
    "a type that only compile errors name": r'struct \w+ \{\n  static_assert\([^;]*?"gradus: (?s:.*?)\n\};',
    "the kinds of element that they name": r"namespace elements \{(?s:.*?)%END \}",
    "an internal function, defined outside detail": r"GRADUS_DEFINITION [^(]*detail::\w+\((?s:.*?)\}$(?=\n\n\S)",
    "an internal or private type, defined outside its scope": r"(struct|class) \w+::.* \{(?s:.*?)\n\};",
    "a friend class": r" *friend (class |struct )?[\w:]+;$",
    "a deduction guide": r"\w+\(.*\) -> \w+<.*>;$",
}


@dataclass
class Topic:
    header: str
    title: str  # Empty for the header's own page.
    text: str
    files: list[Path]

    @property
    def label(self) -> str:
        return re.sub(r"\W+", "_", f"{self.header} {self.title}".strip().lower())


def read_topics() -> list[Topic]:
    parser = configparser.ConfigParser(interpolation=None)
    parser.read(HERE / "topics.ini")
    topics = []
    for name in parser.sections():
        header, _, title = name.partition(": ")
        patterns = parser[name].get("files", "").split()
        files = [file.resolve() for pattern in patterns for file in sorted(LIBRARY.glob(pattern))]
        topics.append(Topic(header, title, parser[name]["text"], files))
    return topics


def topics_by_file(topics: list[Topic]) -> dict[Path, Topic]:
    return {file: topic for topic in reversed(topics) for file in topic.files}


def shown_as(scope: list[str]) -> str | None:
    """The namespace in which the reference shows what stands in `scope`."""
    if "detail" not in scope:
        return "::".join(scope)
    return "gradus::unspecified" if scope[-1] == "exposed" else None


def scoped_lines(text: str) -> Iterator[tuple[str, str | None, str | None]]:
    """Each line with `shown_as` before it and after it. It relies on clang-format's layout of namespaces."""
    opened: list[tuple[int, list[str]]] = [(-9, [])]
    for number, line in enumerate(text.splitlines()):
        start, scope = opened[-1]
        if name := re.fullmatch(r"namespace ([\w:]+) \{", line):
            opened.append((number, scope + name[1].split("::")))
        elif line.startswith("}  // namespace") or (line == "}" and number <= start + 2):
            opened.pop()
        yield line, shown_as(scope), shown_as(opened[-1][1])


def public_part(text: str) -> str:
    """Blanks the internal lines. Each run of the others gets its namespace, in which `%BEGIN` and `%END` frame it."""
    lines = []
    for line, before, after in scoped_lines(text):
        if before != after:
            opening = f"namespace {after} {{ %BEGIN" if after else ""
            if before and after == f"{before}::{line[10:-2]}":  # A nested one keeps the comment above it.
                lines.append(f"{line} %BEGIN")
            elif after and before and before != "gradus::unspecified" and before.startswith(f"{after}::"):
                lines.append("%END }")
            else:
                lines.append(("%END } " if before else "") + opening)
        elif before == "gradus::unspecified":
            lines.append(line.replace(" protected:", " private:"))
        else:
            lines.append(line if before else "")
    return "\n".join(lines) + "\n"


def without_detail(text: str, exposed: set[str]) -> str:
    def line_breaks(match: re.Match[str]) -> str:
        return "\n" * match[0].count("\n")

    def plain(match: re.Match[str]) -> str:
        return f"unspecified::{match[1]}" if match[1] in exposed else match[1]

    for pattern in LEFT_OUT.values():
        text = re.sub(HEAD + pattern, line_breaks, text, flags=re.M)
    concept = r"^(concept \w+ =)[^;{]*detail::[^;{]*;"
    text = re.sub(concept, lambda match: f"{match[1]} see_above;{line_breaks(match)}", text, flags=re.M)
    text = re.sub(r"/\*(\w+)\*/", r"\1", text)  # The name of an unused parameter.
    text = re.sub(r"(?:gradus::)?detail::(?:\w+::)*(\w+)", plain, text)
    return re.sub(r"\w+", lambda match: PLAIN_NAMES.get(match[0], match[0]), text)


def for_doxygen(comments: str) -> str:
    comments = re.sub(r"(?<![`\w])(<gradus/[\w/.]+>)", r"`\1`", comments)
    return re.sub(r"\\throws (\w+) ", r"\\throws failure_code::\1 ", comments)


def with_tags_defined(text: str, defined: set[str]) -> str:
    """Doxygen skips a type that is only ever declared, as the names of axes are."""
    return re.sub(
        r"^struct (\w+);", lambda tag: tag[0] if tag[1] in defined else f"struct {tag[1]} {{}};", text, flags=re.M
    )


def with_option_help(text: str) -> str:
    """Each member of `generation_options` is described once, in the list that `option_help()` prints."""
    listed = (LIBRARY / "generation" / "options" / "list.hpp").read_text()
    for name, help_text in re.findall(r'GRADUS_OPTION\((\w+),\s+"(.*)"\);', listed):
        text = text.replace(f" {name}{{}};\n", f" {name}{{}};  ///< {help_text}\n")
    return text


def with_family_members(text: str) -> str:
    """Every family has the same two members."""
    text = re.sub(
        r"(?=static constexpr auto model_types\b)", "/** The values of `model_type` that it answers to. */ ", text
    )
    return re.sub(
        r"(?=template <class Device>\n  static \S+ read\()", "/** Reads a checkpoint: see `model_family`. */ ", text
    )


def introduction(text: str) -> str:
    """The documentation comment that a header has before its includes."""
    found = re.match(r"#pragma once\n\n((///.*\n)+)\n", text) or re.match(r"/\*(\*.*?)\*/", text, re.S)
    return re.sub(r"^(///| ?\*) ?", "", found[1], flags=re.M) if found else ""


def topic_page(topic: Topic, topic_of: dict[Path, Topic]) -> str:
    include = topic.header if topic.header.endswith(".h") else f"gradus/{topic.header}"
    parts = [f"\\defgroup {topic.label} {topic.title or topic.header}"]
    if topic.title:
        parts.append(f"\\ingroup {Topic(topic.header, '', '', []).label}")
    parts += [for_doxygen(topic.text), f"\n```\n#include <{include}>\n```\n"]
    parts += [for_doxygen(introduction(file.read_text())) for file in topic.files if topic_of[file] is topic]
    return "/** " + "\n".join(parts) + "\n*/\n"


def main(output: Path) -> None:
    topics = read_topics()
    topic_of = topics_by_file(topics)
    parts = {file: public_part(file.read_text()) for file in sorted(LIBRARY.rglob("*.[hi]pp"))}
    blocks = re.findall(r"namespace gradus::unspecified \{ %BEGIN(.*?)%END", "".join(parts.values()), re.S)
    defined = set(re.findall(r"^(?:class|struct) (\w+) ", "".join(parts.values()), re.M))
    exposed = set(re.findall(r"^(?:class|struct) (\w+)", "".join(blocks), re.M))

    copies = {"topics.dox": "".join(topic_page(topic, topic_of) for topic in topics)}
    for file, text in parts.items():
        if not re.sub(r".*%(BEGIN|END).*", "", text).strip():
            continue
        begin = end = ""
        if file.suffix == ".ipp":  # Read only to learn where each function is defined.
            text = re.sub(r"///.*", "", text)
        elif file in topic_of:
            begin, end = f"/** \\addtogroup {topic_of[file].label} */ /** @{{ */", "/** @} */"
        text = with_tags_defined(text, defined)
        if "struct generation_options {" in text:
            text = with_option_help(text)
        if file.parent.name == "families":
            text = with_family_members(text)
        text = for_doxygen(without_detail(text, exposed)).replace("%BEGIN", begin).replace("%END", end)
        copies[str(file.relative_to(ROOT))] = text
    for file in (file for file in topic_of if file.suffix == ".h"):
        text = file.read_text().replace("/**", "/* ", 1)  # That one is the introduction.
        text = text.replace("#define GRADUS_H", f"/** \\addtogroup {topic_of[file].label} */ /** @{{ */")
        copies[str(file.relative_to(ROOT))] = text + "/** @} */\n"

    for name, text in copies.items():
        (output / name).parent.mkdir(parents=True, exist_ok=True)
        (output / name).write_text(text)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
