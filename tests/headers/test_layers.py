"""Includes point down only, each floor keeps to its packages, and programs keep to the public API."""

import re
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
LIBRARY = ROOT / "include" / "gradus"
FLOORS = ["types", "runtime", "kernels", "tensor", "io", "text", "grammar", "nn", "generation", "models"]
FLOORS += ["serving", "pipeline", "server", "compiled", "interop"]
FLOOR_OF_PUBLIC_HEADER = {"cuda": "kernels", "hub": "io", "streams": "generation", "constraint": "generation"}
FLOOR_OF_PUBLIC_HEADER |= {"decode": "generation", "input": "io", "tokenizer": "text", "replies": "pipeline"}
FLOOR_OF_PUBLIC_HEADER |= {"pack": "pipeline"}


def includes(header):
    return re.findall(
        r"^#(?:include|define GRADUS_SIMD_BODY) [<\"](.+?)[>\"]", (LIBRARY / header).read_text(), re.MULTILINE
    )


def floor(header):
    name = header.split("/")[0].removesuffix(".hpp")
    return FLOORS.index(FLOOR_OF_PUBLIC_HEADER.get(name, name))


def reach(header, compiled=False):
    """Everything that a header includes, directly or not. The library's own headers lose their `gradus/`."""
    found, waiting = set(), [header]
    while waiting:
        for name in includes(waiting.pop()):
            if compiled and name.endswith(".ipp"):
                continue
            if name.startswith("gradus/") and name.removeprefix("gradus/") not in found:
                waiting.append(name.removeprefix("gradus/"))
            found.add(name.removeprefix("gradus/"))
    return found


def folders(header):
    return {name.split("/")[0] for name in reach(header) if "/" in name}


class Layers(unittest.TestCase):
    def test_includes_point_down(self):
        for path in LIBRARY.rglob("*.[hi]pp"):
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

    def test_with_the_compiled_library_no_header_reaches_a_parser_a_simd_kernel_or_their_packages(self):
        hidden = (
            r"kernels/cpu/simd/|text/(basics|formats|jinja|parts)/|grammar/(regex|rules|schema)/|io/(json|safetensors)"
        )
        packages = r"thrust/|curl/|openssl/|pcre2|utf8proc|immintrin|boost/(beast|asio)/"
        for path in LIBRARY.glob("*.hpp"):
            if path.name != "cuda.hpp":
                seen = reach(path.name, compiled=True)
                self.assertEqual({name for name in seen if re.match(f"{hidden}|{packages}", name)}, set(), path.name)

    def test_each_file_of_definitions_is_in_one_source_of_the_compiled_library(self):
        sources = [f"compiled/{path.name}" for path in (LIBRARY / "compiled").glob("*.cpp")]
        built = [name for source in sources for name in includes(source) if name.endswith(".ipp")]
        self.assertCountEqual(built, [str(path.relative_to(LIBRARY.parent)) for path in LIBRARY.rglob("*.ipp")])

    def test_the_light_headers_stay_light(self):
        self.assertEqual(
            {name for name in reach("decode.hpp") if re.match(r"generation/(options|strategies)/", name)}, set()
        )
        self.assertNotIn("immintrin.h", reach("generation.hpp"))
        for header in ("models.hpp", "tokenizer.hpp", "hub.hpp"):
            self.assertNotIn("nlohmann/json.hpp", reach(header, compiled=True))

    def test_the_examples_the_command_line_and_the_bindings_use_only_the_public_api(self):
        sources = list((ROOT / "examples").rglob("*.[ch]pp"))
        self.assertIn(ROOT / "examples" / "cli" / "flags.cpp", sources)
        for path in sources:
            private = re.findall(r"\bdetail\b.*|<gradus/(?!interop/\w+\.hpp)\w+/.*", path.read_text())
            self.assertEqual(private, [], path)

    def test_the_loop_of_generate_and_the_methods_built_on_it_name_nothing_private(self):
        methods = [f"strategies/{name}_search" for name in ("group_beam", "contrastive", "particle")]
        for name in ("loop/generation_loop", "steps/dola", *methods):
            text = (LIBRARY / "generation" / f"{name}.hpp").read_text()
            self.assertEqual(re.findall(r"\b(?:detail|core_of|access|GRADUS_\w+)\b.*", text), [], name)

    def test_the_families_name_nothing_private(self):
        paths = list((LIBRARY / "models" / "families").glob("*.hpp"))
        self.assertGreater(len(paths), 10)
        for path in paths:
            self.assertEqual(re.findall(r"\b(?:detail|core_of|access|GRADUS_\w+)\b.*", path.read_text()), [], path.name)

    def test_no_code_for_a_device_assigns_a_list_with_designators(self):
        """In a template, nvcc 13 turns `x = {.b = 1}` into `x = {1}`, which may well compile."""
        assignment = re.compile(r"(?:[;{})]|else)\s+[^\s.]\S* =\s+\{\s*\.\w+.*")
        self.assertRegex("f(); a.b[0] = {\n.c = 1};", assignment)
        for path in LIBRARY.rglob("*.[hi]pp"):
            if re.search(r"\bDevice\b", text := path.read_text()):
                self.assertEqual(assignment.findall(text), [], path)


if __name__ == "__main__":
    unittest.main()
