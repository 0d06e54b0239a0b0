"""The checks of test_manual.py refuse what they should."""

import tempfile
import unittest
from pathlib import Path

from declarations import Headers
from markdown import blocks, broken_links
from passages import is_passage

FIRST = "int main() {\n  one();\n  if (x) {\n    two();\n  }\n\n  three();\n}\n"
SECOND = "void other() {\n  four();\n}\n"

HEADER = """
#pragma once
namespace gradus {
namespace detail {
int hidden(int x);
}  // namespace detail

/// A comment with a brace {, and a quote '.
struct options {
  int first = 1'000;  ///< The first.
  std::function<void(int)> second{};
  bool third = false;
};

template <class Device = cpu>
class [[nodiscard]] cache {
  int before_any_label();

 public:
  explicit cache(int rows, options how = {}) : rows_(rows), how_{how} { check("}"); }
  [[nodiscard]] int rows() const noexcept { return rows_; }

 private:
  int secret();
};
GRADUS_COMPILED_CLASS(cache)

template <class Model>
int run(const Model& model, const options& how = {}) {
  int local = 0;
  return local;
}
}  // namespace gradus
"""


class Passages(unittest.TestCase):
    def test_consecutive_lines_pass_at_any_common_indentation(self):
        for code in (FIRST, "one();\nif (x) {\n  two();\n}\n\nthree();\n", "      two();\n    }\n", "four();\n"):
            self.assertTrue(is_passage(code, [FIRST, SECOND]), code)

    def test_anything_else_is_refused(self):
        for fault, code in {
            "reordered": "if (x) {\none();\n",
            "a line skipped": "one();\nif (x) {\n}\n",
            "a blank line skipped": "}\nthree();\n",
            "from two files": "one();\nfour();\n",
            "from the end of one file and the start of the next": "}\nvoid other() {\n",
            "indented otherwise": "if (x) {\ntwo();\n}\n",
            "part of a line": "if (x)\n",
            "edited": "one(); // Once.\n",
            "empty": "\n",
        }.items():
            self.assertFalse(is_passage(code, [FIRST, SECOND]), fault)


class Declarations(unittest.TestCase):
    headers = Headers([HEADER])

    def test_white_space_comments_attributes_bodies_and_members_may_be_left_out(self):
        for code in (
            "template <class Model> int run(const Model &model,\n  const options& how = {});  // Runs it.",
            "struct options { int first = 1'000; bool third = false; };",
            "struct options { std::function<void(int)> second{}; };",
            "template <class Device = cpu> class cache { public: explicit cache(int rows, options how = {}); };",
            "int rows() const noexcept;",
        ):
            self.assertEqual(self.headers.lacks(code), [], code)

    def test_anything_else_is_refused(self):
        for fault, code in {
            "another type": "template <class Model> long run(const Model& model, const options& how = {});",
            "another name": "template <class Model> int run(const Model& m, const options& how = {});",
            "no default": "template <class Model> int run(const Model& model, const options& how);",
            "no template": "int run(const Model& model, const options& how = {});",
            "no const": "int rows() noexcept;",
            "another default": "struct options { int first = 2; };",
            "members reordered": "struct options { bool third = false; int first = 1'000; };",
            "a member of another class": "struct options { int rows() const noexcept; };",
            "private": "int secret();",
            "private by default": "int before_any_label();",
            "internal": "int hidden(int x);",
            "from a body": "int local = 0;",
            "wrong after a right one, and unfinished": "int rows() const noexcept;\nint columns(",
            "empty": "// Nothing.",
        }.items():
            self.assertNotEqual(self.headers.lacks(code), [], fault)


class Pages(unittest.TestCase):
    def test_blocks_are_found_in_lists_too(self):
        page = "```cpp declaration\nint f();\n```\n\n1. Run:\n\n   ```C\n   g();\n   ```\n"
        self.assertEqual(blocks(page), [(1, ["cpp", "declaration"], "int f();\n"), (7, ["c"], "g();\n")])

    def test_missing_files_and_anchors_are_found(self):
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        (folder / "other.md").write_text("# Using `fork`, twice\n## Notes\n## Notes\n```sh\n# comment\n```\n")
        good = ["other.md", "other.md#using-fork-twice", "other.md#notes-1", "#top", "https://example.org/none"]
        bad = ["none.md", "other.md#top", "other.md#notes-2", "other.md#comment", "#notes"]
        links = " ".join(f"[`a`]({link})" for link in good + bad)
        (folder / "page.md").write_text(f"# Top\n{links} `[f](x)` ![chart](none.svg)\n")
        self.assertEqual(broken_links(folder / "page.md"), [*bad, "none.svg"])


if __name__ == "__main__":
    unittest.main()
