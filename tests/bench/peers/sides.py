"""Starts each engine in a process of its own, in each of the ways that may be its fastest."""

import contextlib
import os
import subprocess
import sys
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from convert import HERE, Converted
from models import EXPERTS, GPT2, LARGE, T5, checkpoint

PEERS = ("llama.cpp", "CTranslate2", "OpenVINO", "ONNX Runtime")
# The widths that these two have on a CPU.
COMPUTE_TYPES = {"f32": "float32", "q8": "int8"}
PRECISIONS = {"f32": "fp32", "q8": "int8", "q4": "int4"}
MATRIX_LIBRARIES = {"oneDNN": {"CT2_USE_MKL": "0"}, "MKL": {"CT2_USE_MKL": "1", "CT2_PACKED_GEMM": "1"}}


@dataclass(eq=False)
class Side:
    engine: str
    variant: str
    command: list[object]
    environment: dict[str, str] = field(default_factory=dict)

    def __enter__(self) -> Self:
        pipe, command = subprocess.PIPE, list(map(str, self.command))
        self.process = subprocess.Popen(command, stdin=pipe, stdout=pipe, env=os.environ | self.environment)
        self.room = self.prompts = (0, 0)
        return self

    def __exit__(self, *_: object) -> None:
        self.process.communicate()

    def ask(self, *words: object) -> float:
        assert self.process.stdin and self.process.stdout
        self.process.stdin.write(" ".join(map(str, words)).encode() + b"\n")
        self.process.stdin.flush()
        if not (answer := self.process.stdout.readline()):
            raise RuntimeError(f"{self.engine} ({self.variant}) ended at '{words[0]}'")
        return float(answer)

    def reserve(self, rows: int, positions: int) -> None:
        if self.room != (rows, positions):
            self.ask("reserve", rows, positions)
            self.room, self.prompts = (rows, positions), (0, 0)

    def read(self, rows: int, length: int) -> float:
        self.prompts = (rows, length)
        return self.ask("read", rows, length)

    def settle(self) -> None:
        """Waits, for at most a second, while its threads spin, which would take a core from the next engine."""
        for _ in range(100):
            time.sleep(0.01)
            with contextlib.suppress(FileNotFoundError, ProcessLookupError):  # A thread may end meanwhile.
                if not any(
                    ") R " in file.read_text() for file in Path(f"/proc/{self.process.pid}").glob("task/*/stat")
                ):
                    return

    def peak_bytes(self) -> int:
        return 1024 * int(Path(f"/proc/{self.process.pid}/status").read_text().split("VmHWM:")[1].split()[0])


def processor(key: str) -> str:
    lines = (line.partition(":") for line in Path("/proc/cpuinfo").read_text().splitlines())
    return next((value.strip() for name, _, value in lines if name.strip() == key), "")


@dataclass
class Engines:
    files: Converted
    threads: int

    def program(self, name: str) -> Path:
        return self.files.build / "bin" / f"bench_{name}"

    def gradus(self, model: str, weights: str, cache: str = "f32", activations: str = "f32") -> Side:
        """`weights` is a format, or `packed` and a format."""
        folder = checkpoint(model)
        if weights.startswith("packed"):
            folder, weights = self.files.packed(model, weights.split()[1]), "stored"
        command: list[object] = [self.program("gradus_side"), folder, weights, self.threads, cache, activations]
        return Side("gradus", f"{cache} cache, {activations} activations", command)

    def llama(self, model: str, weights: str, loading: str = "repacked") -> list[Side]:
        start = [self.program("llama_side"), self.files.gguf(model, weights), self.threads]
        return [Side("llama.cpp", f"{kind}, {loading}", [*start, kind, loading]) for kind in ("flash", "plain")]

    def ctranslate2(self, model: str, weights: str) -> list[Side]:
        if weights not in COMPUTE_TYPES:
            return []
        folder = self.files.ctranslate2(model, COMPUTE_TYPES[weights])
        command = [sys.executable, "-B", HERE / "ctranslate2_side.py", folder, COMPUTE_TYPES[weights], self.threads]
        # On other makers' processors MKL's integer products take five times as long, which here would be minutes.
        names = ["oneDNN"] if model == LARGE and processor("vendor_id") != "GenuineIntel" else list(MATRIX_LIBRARIES)
        return [Side("CTranslate2", name, command, MATRIX_LIBRARIES[name]) for name in names]

    def openvino(self, model: str, weights: str, positions: str = "last") -> list[Side]:
        folder = self.files.openvino(model, weights)
        start = [sys.executable, "-B", HERE / "openvino_side.py", folder, self.threads, positions]
        variants: dict[str, list[str]] = {"default": []}
        # Without VNNI it keeps float32 activations whatever it is told, so this would be the default again.
        if weights.startswith("q") and "vnni" in processor("flags"):
            variants["bytes by 64"] = ["INFERENCE_PRECISION_HINT=f32", "DYNAMIC_QUANTIZATION_GROUP_SIZE=64"]
        elif "avx512_bf16" in processor("flags"):
            variants["f32 activations"] = ["INFERENCE_PRECISION_HINT=f32"]
            if weights == "f32":  # By default it would round these weights to bf16.
                del variants["default"]
        return [Side("OpenVINO", name, [*start, *settings]) for name, settings in variants.items()]

    def onnxruntime(self, model: str, weights: str) -> list[Side]:
        if weights not in PRECISIONS or model == GPT2:  # Its model builder does not know GPT-2.
            return []
        folder = self.files.onnxruntime(model, PRECISIONS[weights])
        return [
            Side("ONNX Runtime", "default", [sys.executable, "-B", HERE / "onnxruntime_side.py", folder, self.threads])
        ]

    def peers(self, model: str, weights: str) -> list[Side]:
        every = [self.llama, self.ctranslate2, self.openvino, self.onnxruntime]
        engines = every[1:2] if model == T5 else every[:1] if model == EXPERTS else every
        return [side for engine in engines for side in engine(model, weights)]
