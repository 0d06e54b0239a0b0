"""The manual's code is that of the examples, its signatures are those of the headers, and its links lead somewhere."""

import unittest
from pathlib import Path

from declarations import Headers
from markdown import blocks, broken_links
from passages import is_passage

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", ROOT / "examples" / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]

# The files that the tests build and run, for each name that a fence may give their language.
EXAMPLES = {
    ("cpp", "c++", "cxx", "hpp"): ["examples/*/*.[ch]pp"],
    ("c",): ["examples/c_api/*.c"],
    ("python", "py"): ["examples/python/*.py"],
    ("rust", "rs"): ["examples/c_api/*.rs"],
    ("cmake",): ["tests/package/consumer/CMakeLists.txt", "examples/**/CMakeLists.txt"],
}
HEADERS = {("cpp",): ["include/gradus/**/*.hpp"], ("c",): ["examples/c_api/gradus.h"]}


def read(patterns):
    return [path.read_text() for pattern in patterns for path in ROOT.glob(pattern)]


def code_in(languages, declarations):
    for page in PAGES:
        for block in blocks(page.read_text()):
            if block.words and block.words[0] in languages and (block.words[1:] == ["declaration"]) == declarations:
                yield f"{page.relative_to(ROOT)}:{block.line}", block.code


class Manual(unittest.TestCase):
    maxDiff = None

    def test_each_snippet_is_a_whole_passage_of_one_example(self):
        for languages, patterns in EXAMPLES.items():
            with self.subTest(languages[0]):
                examples, snippets = read(patterns), list(code_in(languages, declarations=False))
                self.assertTrue(snippets)
                self.assertEqual([place for place, code in snippets if not is_passage(code, examples)], [])

    def test_each_signature_is_declared_in_a_header(self):
        for languages in EXAMPLES:
            with self.subTest(languages[0]):
                headers = Headers(read(HEADERS.get(languages[:1], [])))
                shown = list(code_in(languages, declarations=True))
                self.assertEqual(bool(shown), languages[:1] in HEADERS)
                self.assertEqual([(place, each) for place, code in shown for each in headers.lacks(code)], [])

    def test_each_relative_link_resolves(self):
        self.assertEqual([(str(page.relative_to(ROOT)), link) for page in PAGES for link in broken_links(page)], [])


if __name__ == "__main__":
    unittest.main()
