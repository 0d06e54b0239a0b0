"""Every public name has an entry in the reference and a use in tests/api, and the checks would notice a missing one."""

import re
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import pins
from entries import Reference

ROOT = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(ROOT / "docs" / "reference"))
import prepare  # noqa: E402


def build(root, output):
    subprocess.run([root / "docs" / "reference" / "build", output], check=True, stdout=subprocess.DEVNULL)
    return Reference(output)


def scratch_folder(case):
    folder = tempfile.TemporaryDirectory()
    case.addClassCleanup(folder.cleanup)
    return Path(folder.name)


def included_by(header):
    found, waiting = set(), [prepare.LIBRARY / header]
    while waiting:
        if (file := waiting.pop()) not in found:
            found.add(file)
            waiting += [prepare.LIBRARY / name for name in re.findall(r"#include <gradus/(.+\.hpp)>", file.read_text())]
    return found


class AsItIs(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.reference = build(ROOT, scratch_folder(cls))

    def test_every_public_name_has_an_entry(self):
        gaps = self.reference.gaps()
        self.assertFalse(len(gaps), "\n" + "\n".join(map(str, gaps)))

    def test_every_promised_name_is_used_in_tests_api(self):
        self.assertEqual(pins.unused_names(self.reference, pins.used_words()), [])

    def test_a_name_that_tests_api_leaves_out_is_found(self):
        left_out = {"register_family", "lacks_bias", "offset_rms", "GRADUS_OK", "policy"}
        unused = pins.unused_names(self.reference, pins.used_words() - left_out)
        self.assertLessEqual(left_out, {name.rpartition("::")[2] for name in unused})

    def test_a_name_in_a_comment_or_a_text_is_no_use(self):
        source = """#include <a>\nb('"', "c\\" // d", R"(e")", 1'0); // f\n/* g\nh */ i"""
        self.assertEqual(pins.words_in(source), {"b", "1", "0", "i"})

    def test_every_public_header_has_a_page(self):
        public = [*prepare.LIBRARY.glob("*.hpp"), *prepare.LIBRARY.glob("interop/*.hpp")]
        names = {str(file.relative_to(prepare.LIBRARY)) for file in public} | {"gradus.h"}
        self.assertEqual({topic.header for topic in prepare.read_topics() if not topic.title}, names)

    def test_a_page_names_a_header_that_declares_its_names(self):
        topic_of = prepare.topics_by_file(prepare.read_topics())
        for file, topic in topic_of.items():
            if file.suffix == ".hpp" and (self.reference.folder / "input" / file.relative_to(ROOT)).exists():
                self.assertTrue(file in included_by(topic.header), f"{topic.header} does not include {file}")

    def test_names_that_doxygen_could_drop_are_there(self):
        names = {name for name, _ in self.reference.entries()}
        self.assertLessEqual({"gradus::reply_format", "gradus::call_syntax", "gradus::axis::batch"}, names)

    def test_no_page_shows_detail(self):
        pages = list(self.reference.folder.glob("*.html"))
        self.assertGreater(len(pages), 100)
        self.assertEqual([page.name for page in pages if re.search(r"\bdetail::|::detail\b", page.read_text())], [])


class WithPlantedNames(unittest.TestCase):
    """A copy gets an undocumented name at the end of every namespace, class and enumeration that the reference shows.
    So the test also fails if some construct makes Doxygen skip the rest of a scope."""

    @classmethod
    def setUpClass(cls):
        root = scratch_folder(cls)
        for folder in ("include", "docs/reference", "examples/c_api"):
            shutil.copytree(ROOT / folder, root / folder)
        shutil.copy(ROOT / "examples" / "packages.sh", root / "examples")

        cls.planted = {"function": [], "member": [], "enumerator": []}
        for file in sorted((root / "include").rglob("*.hpp")):
            file.write_text(cls.with_plants(file.read_text()))
        with (root / "include" / "gradus" / "streams.hpp").open("a") as header:
            header.write(
                "namespace gradus {\n"
                "/// Throws.\ninline void silent() {\n  detail::fail(failure_code::busy, 1);\n}\n"
                "/// Throws.\n/// \\throws no_such_code always.\nvoid misspelt();\n"
                "template <class T>\nconcept bare = true;\n"
                "}  // namespace gradus\n"
            )
        (root / "include" / "gradus" / "types" / "new.hpp").write_text(
            "namespace gradus {\n/// Lost.\nstruct lost {};\n}  // namespace gradus\n"
        )
        cls.gaps = {(gap.name.rpartition("::")[2], gap.lack) for gap in build(root, root / "output").gaps()}

    @classmethod
    def with_plants(cls, text):
        def plant(kind):
            cls.planted[kind].append(f"planted_{kind}_{len(cls.planted[kind])}")
            return cls.planted[kind][-1]

        lines, opening = [], ""
        for line, before, after in prepare.scoped_lines(text):
            if line.startswith(("class ", "struct ", "enum ")):
                opening = "" if lines[-1] == "/// \\cond" else line
            is_diagnostic = "detail::holds<" in line or ('"gradus: ' in line and lines[-1] == opening)
            if is_diagnostic or re.match(r"(class|struct) \w+::", line):
                opening = ""
            if before and not before.endswith("::elements"):
                if before != after and line.startswith("}"):
                    lines.append(f"void {plant('function')}();")
                elif line == "};" and opening.startswith("enum "):
                    lines[-1] = re.sub(r"^( +\w+)(?= +//|$)", r"\1,", lines[-1])
                    lines.append(f"  {plant('enumerator')},")
                elif line == "};" and opening:
                    lines += [" public:", f"  int {plant('member')};"]
            lines.append(line)
            opening = "" if line == "};" or (line == opening and line.endswith(";")) else opening
        return "\n".join(lines) + "\n"

    def test_each_is_found(self):
        for kind, names in self.planted.items():
            with self.subTest(kind):
                self.assertGreater(len(names), 10)
                self.assertEqual([name for name in names if (name, "no description") not in self.gaps], [])

    def test_a_concept_needs_an_entry(self):
        self.assertIn(("bare", "no description"), self.gaps)

    def test_a_failure_must_be_listed(self):
        self.assertIn(("silent", "no \\throws busy"), self.gaps)
        self.assertIn(("misspelt", "no_such_code is no failure_code"), self.gaps)

    def test_a_header_needs_a_topic(self):
        self.assertIn(("lost", "its file is in no topic of topics.ini"), self.gaps)


if __name__ == "__main__":
    unittest.main()
