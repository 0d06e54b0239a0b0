"""CMake's targets, components and options, by configuring alone. Once released, this file is never edited."""

import os
import subprocess
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TARGETS = {"core", "text", "hub", "gradus", "serving", "compiled", "server"}
PROJECT = """
cmake_minimum_required(VERSION 3.22)
project(user CXX)
{body}
foreach(name {targets})
  if(TARGET gradus::${{name}})
    add_executable(with_${{name}} main.cpp)
    target_link_libraries(with_${{name}} PRIVATE gradus::${{name}})
    file(GENERATE OUTPUT ../defined/${{name}} CONTENT "$<TARGET_PROPERTY:with_${{name}},COMPILE_DEFINITIONS>")
  endif()
endforeach()
"""


def cmake(*arguments):
    done = subprocess.run([os.environ["CMAKE"], *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


class Targets(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        (cls.folder / "main.cpp").touch()

    def targets(self, body, *options):
        """Gives the macros that each target defines. One build folder serves all, so the compiler is examined once."""
        for file in self.folder.glob("defined/*"):
            file.unlink()
        (self.folder / "CMakeLists.txt").write_text(PROJECT.format(body=body, targets=" ".join(sorted(TARGETS))))
        cmake("-S", self.folder, "-B", self.folder / "build", "-GNinja", "-UGRADUS_*", *options)
        return {file.name: file.read_text().split(";") for file in self.folder.glob("defined/*")}

    def test_the_source_tree_and_its_options(self):
        body = f'add_subdirectory("{ROOT}" gradus)'
        self.assertEqual(set(self.targets(body)), TARGETS)
        for option, left_out in {"TEXT": "text", "HUB": "hub", "SERVING": "serving"}.items():
            defined = self.targets(body, f"-DGRADUS_WITH_{option}=OFF")
            self.assertEqual(("core" in defined, left_out in defined, "server" in defined), (True, False, False))

    def test_each_component_of_an_installed_copy(self):
        prefix = self.folder / "installed"
        self.targets(f'add_subdirectory("{ROOT}" gradus)', "-DGRADUS_INSTALL=ON")
        cmake("--install", self.folder / "build", "--prefix", prefix)
        for name in sorted(TARGETS):
            with self.subTest(name):
                defined = self.targets(f'find_package(gradus 0.2 REQUIRED COMPONENTS {name} PATHS "{prefix}")')
                self.assertEqual("GRADUS_COMPILED" in defined[name], name in ("compiled", "server"))


if __name__ == "__main__":
    unittest.main()
