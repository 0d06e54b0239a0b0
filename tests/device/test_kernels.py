"""Usage: test_kernels.py NVCC FOLDER HANA: what nvcc makes of the kernels. FOLDER has the files that it kept."""

import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

INCLUDE = Path(__file__).resolve().parents[2] / "include"
NVCC, KEPT, HANA = map(Path, sys.argv[1:])
USAGE = re.compile(r"Function properties for (\w+)\n\s*(\d+) bytes stack frame, (\d+) bytes spill stores")


def ptx():
    return max(KEPT.glob("*.ptx"), key=lambda path: path.stat().st_mtime)


def entry(name):
    (body,) = re.findall(rf"\.entry \w*{name}\w*\(.*?\n}}\n", ptx().read_text(), re.DOTALL)
    return body


def report_for(architecture):
    kernels = (KEPT / "report.txt").read_text().split("Compiling entry function")
    return "".join(kernel for kernel in kernels if f"for '{architecture}'" in kernel)


def null_calls(source):
    """The functions that call through a pointer. Unoptimised, a dropped call of a host function is one."""
    with tempfile.TemporaryDirectory() as folder:
        flags = [
            "-std=c++20",
            "--expt-relaxed-constexpr",
            "-DGRADUS_COMPILED",
            f"-I{INCLUDE}",
            f"-Xcompiler=-idirafter,{HANA}",
        ]
        (Path(folder) / "k.cu").write_text(source)
        subprocess.run([NVCC, *flags, "-arch=sm_80", "-G", "-ptx", "k.cu"], cwd=folder, check=True)
        code = (Path(folder) / "k.ptx").read_text().partition(".section")[0]
    return [re.search(r"\b_Z\w+", body)[0] for body in code.split("\n}\n") if ".callprototype" in body]


class Kernels(unittest.TestCase):
    def test_none_of_ours_spills_and_the_busy_ones_keep_no_array_in_memory(self):
        for architecture in ("sm_80", "sm_90"):
            report = report_for(architecture)
            ours = [usage for usage in USAGE.findall(report) if re.match(r"_ZN?K?Z?N?K?6gradus", usage[0])]
            self.assertGreater(len(ours), 200)
            self.assertEqual([name for name, _, spilled in ours if spilled != "0"], [], architecture)
            busy = [(name, stack) for name, stack, _ in ours if re.search("run_alone|expand_kernel", name)]
            self.assertGreater(len(busy), 20)
            self.assertEqual([name for name, stack in busy if stack != "0"], [], architecture)

    def test_attention_reads_16_bytes_at_a_time_and_the_hardware_widens_them(self):
        code = entry("split_attention_kernelINS_3f16E")
        self.assertIn("cvt.f32.f16", code)
        self.assertNotRegex(code, r"\bld(\.global)?\.[ub]16")
        # Eight loads before any branch, for the keys and for the values.
        runs = [len(re.findall(r"\bld(?:\.global)?\.v4\.[ub]32", part)) for part in re.split(r"\bbra\b", code)]
        self.assertEqual([count for count in runs if count > 0], [8, 8])

    def test_no_call_of_a_host_function_is_dropped(self):
        planted = """
            inline float on_host(float x) { return 3 * x; }
            constexpr float planted(float x) { return x > 0 ? on_host(x) : x; }
            __global__ void kernel(float* x) { *x = planted(*x); }
        """
        self.assertEqual(null_calls("#include <gradus/cuda.hpp>\n" + planted), ["_Z7plantedf"])


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
