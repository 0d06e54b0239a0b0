"""Other projects find the CPack archive, or add the source tree. `from_scratch` goes on to real models."""

import json
import os
import re
import shlex
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
CMAKE = Path(os.environ["CMAKE"])
COUNT = """
add_executable(count count.cpp)
target_link_libraries(count PRIVATE gradus::core)
"""
# A library that uses gradus and is itself a package.
EXPORT = """
add_library(wrapper INTERFACE)
target_link_libraries(wrapper INTERFACE gradus::gradus)
install(TARGETS wrapper EXPORT wrapper)
install(EXPORT wrapper DESTINATION share/wrapper)
"""


def run(*command, status=0):
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    assert done.returncode == status, done.stdout
    return done.stdout


def setUpModule():
    global FOLDER, PREFIX
    FOLDER = Path(tempfile.mkdtemp())
    unittest.addModuleCleanup(shutil.rmtree, FOLDER)
    run(CMAKE.with_name("cpack"), "--config", Path(os.environ["GRADUS_BUILD"]) / "CPackConfig.cmake", "-B", FOLDER)
    (archive,) = FOLDER.glob("gradus-*.tar.gz")
    shutil.unpack_archive(archive, FOLDER / "unpacked")
    (PREFIX,) = (FOLDER / "unpacked").iterdir()
    shutil.copy(ROOT / "examples" / "lessons" / "own_model.cpp", FOLDER / "count.cpp")


def configure(body, *options, status=0):
    """All projects share one build folder, so that the compiler is examined once. Gives the output on one line."""
    (FOLDER / "CMakeLists.txt").write_text(f"cmake_minimum_required(VERSION 3.22)\nproject(user CXX)\n{body}\n")
    command = [CMAKE, "-S", FOLDER, "-B", FOLDER / "build", "-GNinja", "-UGRADUS_*", "-UCMAKE_DISABLE_*", *options]
    output = run(*command, f"-DCMAKE_PREFIX_PATH={PREFIX}", "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON", status=status)
    return " ".join(output.split())


def compiled_files():
    entries = json.loads((FOLDER / "build" / "compile_commands.json").read_text())
    return {Path(entry["file"]).name: shlex.split(entry["command"]) for entry in entries}


def without(package):
    return f"-DCMAKE_DISABLE_FIND_PACKAGE_{package}=ON"


class Consumers(unittest.TestCase):
    def assert_only_needed_flags(self, command):
        flags = {word.split("=")[0] for word in command if word.startswith("-")}
        self.assertEqual(flags, {"-isystem", "-fopenmp", "-std", "-o", "-c"})

    def test_the_archive_holds_the_headers_and_no_path_of_the_builder(self):
        def names(folder):
            return {path.relative_to(folder) for path in folder.rglob("*")}

        self.assertEqual({path.name for path in PREFIX.iterdir()}, {"include", "share"})
        self.assertEqual(names(PREFIX / "include"), names(ROOT / "include"))
        for path in (PREFIX / "share").rglob("*.cmake"):
            self.assertNotIn(str(ROOT), path.read_text())

    def test_the_core_builds_without_the_other_packages(self):
        configure(
            "find_package(gradus 0.1 REQUIRED COMPONENTS core)" + COUNT, without("CURL"), without("nlohmann_json")
        )
        self.assert_only_needed_flags(compiled_files()["count.cpp"])
        run(CMAKE, "--build", FOLDER / "build")
        self.assertEqual(run(FOLDER / "build" / "count"), "5 6 7 8 9 \n8 9 0 0 0 \n")

    def test_a_project_that_asks_for_an_earlier_release_finds_it_and_for_a_later_one_does_not(self):
        report = 'message("found: ${gradus_FOUND} ${gradus_VERSION}.")'
        for version in ("0.1", "0.1.0", "0.2"):
            self.assertIn("found: 1 0.2.0.", configure(f"find_package(gradus {version} REQUIRED)\n{report}"))
        self.assertIn("found: 0 .", configure(f"find_package(gradus 0.3 QUIET)\n{report}\nunset(gradus_DIR CACHE)"))

    def test_with_no_component_it_gives_core_text_and_hub(self):
        configure("find_package(gradus REQUIRED)\nfind_package(gradus REQUIRED)" + COUNT + EXPORT)
        self.assertEqual(set(compiled_files()), {"count.cpp"})

    def test_the_manual_s_project_finds_or_fetches_it(self):
        body = (ROOT / "tests" / "package" / "consumer" / "CMakeLists.txt").read_text().split("CXX)")[1]
        (FOLDER / "main.cpp").touch()
        for url, folder in (("", PREFIX), ("unused", ROOT)):
            configure(body, f"-Durl={url}", "-Dcommit=main", f"-DFETCHCONTENT_SOURCE_DIR_GRADUS={ROOT}")
            self.assertIn(str(folder / "include"), compiled_files()["main.cpp"])

    def test_the_compiled_component_is_built_from_the_installed_files(self):
        configure("find_package(gradus REQUIRED COMPONENTS compiled serving)")
        self.assertIn(str(PREFIX / "include" / "gradus" / "compiled" / "engine.cpp"), compiled_files()["engine.cpp"])

    def test_a_missing_package_is_named(self):
        output = configure("find_package(gradus REQUIRED)", without("CURL"), status=1)
        self.assertIn("gradus::gradus needs the package CURL.", output)
        output = configure(f'add_subdirectory("{ROOT}" gradus)', without("CURL"), status=1)
        self.assertIn("gradus::hub needs the package CURL. To do without it, pass -DGRADUS_WITH_HUB=OFF.", output)

    def test_an_optional_component_may_be_missing(self):
        report = 'message("found: ${gradus_FOUND} ${gradus_text_FOUND} ${gradus_hub_FOUND} ${gradus_tpu_FOUND}")'
        output = configure(f"find_package(gradus OPTIONAL_COMPONENTS text hub tpu)\n{report}", without("CURL"))
        self.assertIn("found: 1 1 0 0", output)

    def test_the_manual_s_lines_install_it(self):
        home = FOLDER / "home"
        shutil.copytree(ROOT, home / "gradus", ignore=shutil.ignore_patterns("build", ".git", "tests"))
        (block,) = re.findall(r"```sh\n(.*?)```", (ROOT / "docs" / "install.md").read_text(), re.DOTALL)
        run("env", f"HOME={home}", "bash", "-ec", f"cd ~/gradus\n{block}")
        self.assertTrue((home / ".local/include/gradus/tensor.hpp").is_file())
        self.assertTrue((home / "gradus" / block.split()[-1]).is_file())

    def test_a_later_version_is_refused(self):
        self.assertIn(
            'compatible with requested version "0.99"', configure("find_package(gradus 0.99 REQUIRED)", status=1)
        )

    def test_as_a_subdirectory_it_builds_and_installs_nothing(self):
        configure(f'add_subdirectory("{ROOT}" gradus)' + COUNT + EXPORT)
        self.assert_only_needed_flags(compiled_files()["count.cpp"])
        run(CMAKE, "--build", FOLDER / "build", "--target", "clean")
        steps = run(CMAKE, "--build", FOLDER / "build", "--", "-n").splitlines()
        self.assertEqual([step.split("/")[-1].split()[-1] for step in steps], ["count.cpp.o", "count"])
        run(CMAKE, "--install", FOLDER / "build", "--prefix", FOLDER / "installed")
        self.assertEqual([path.name for path in (FOLDER / "installed").rglob("*.*")], ["wrapper.cmake"])


if __name__ == "__main__":
    unittest.main()
