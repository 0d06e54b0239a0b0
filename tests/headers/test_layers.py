"""Includes point down only, each floor keeps to its packages, and the code in the docs is the examples'."""

import re
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
LIBRARY = ROOT / "include" / "gradus"
FLOORS = ["types", "runtime", "kernels", "tensor", "io", "text", "grammar", "nn", "generation", "models"]
FLOORS += ["serving", "pipeline", "compiled", "interop"]
FLOOR_OF_PUBLIC_HEADER = {"cuda": "kernels", "hub": "io", "streams": "generation", "constraint": "generation"}

EXAMPLES = {
    "cpp": "examples/lessons/*.cpp",
    "c": "examples/c_api/*.c",
    "python": "examples/python/*.py",
    "cmake": "tests/package/consumer/CMakeLists.txt",
}


def includes(header):
    return re.findall(
        r"^#(?:include|define GRADUS_SIMD_BODY) [<\"](.+?)[>\"]", (LIBRARY / header).read_text(), re.MULTILINE
    )


def floor(header):
    name = header.split("/")[0].removesuffix(".hpp")
    return FLOORS.index(FLOOR_OF_PUBLIC_HEADER.get(name, name))


def reach(header):
    """Everything that a header includes, directly or not. The library's own headers lose their `gradus/`."""
    found, waiting = set(), [header]
    while waiting:
        for name in includes(waiting.pop()):
            if name.startswith("gradus/") and name.removeprefix("gradus/") not in found:
                waiting.append(name.removeprefix("gradus/"))
            found.add(name.removeprefix("gradus/"))
    return found


def folders(header):
    return {name.split("/")[0] for name in reach(header) if "/" in name}


class Layers(unittest.TestCase):
    def test_includes_point_down(self):
        for path in LIBRARY.rglob("*.hpp"):
            header = str(path.relative_to(LIBRARY))
            for name in includes(header):
                if name.startswith("gradus/"):
                    self.assertLessEqual(floor(name.removeprefix("gradus/")), floor(header), f"{header}: {name}")

    def test_the_core_needs_only_hana_and_thrust(self):
        base = {"types", "runtime", "kernels", "tensor", "boost", "thrust", "sys"}
        self.assertEqual(folders("tensor.hpp"), base)
        self.assertEqual(folders("generation.hpp"), base | {"generation"})
        self.assertEqual(folders("nn.hpp"), base | {"nn"})

    def test_text_and_grammars_know_no_tensors(self):
        for header in ("grammar.hpp", "text.hpp", "hub.hpp"):
            self.assertFalse(folders(header) & {"runtime", "kernels", "tensor", "thrust", "boost"}, header)

    def test_code_in_the_docs_comes_from_the_examples(self):
        def lines(text):
            return [line.strip() for line in text.splitlines() if line.strip()]

        for language, sources in EXAMPLES.items():
            known = {line for path in ROOT.glob(sources) for line in lines(path.read_text())}
            for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
                for block in re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL):
                    self.assertEqual([line for line in lines(block) if line not in known], [], page.name)


if __name__ == "__main__":
    unittest.main()
