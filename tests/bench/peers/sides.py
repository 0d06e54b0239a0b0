"""Converts checkpoints for the peers with their own tools, and starts each engine in a process of its own."""

import ctypes
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import huggingface_hub
import safetensors.numpy

MODELS = {
    "SmolLM2-135M": "HuggingFaceTB/SmolLM2-135M-Instruct",
    "GPT-2": "openai-community/gpt2",
    "t5-small": "google-t5/t5-small",
}
COMPUTE_TYPES = {"f32": "float32", "q8": "int8"}  # CTranslate2 has no other width on a CPU.
MATRIX_LIBRARIES = {"oneDNN": {"CT2_USE_MKL": "0"}, "MKL": {"CT2_USE_MKL": "1", "CT2_PACKED_GEMM": "1"}}


@dataclass
class Side:
    engine: str
    variant: str
    command: list[str | Path]
    environment: dict[str, str] = field(default_factory=dict)

    def __enter__(self) -> Self:
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(self.command, stdin=pipe, stdout=pipe, env=os.environ | self.environment)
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

    def peak_bytes(self) -> int:
        return 1024 * int(Path(f"/proc/{self.process.pid}/status").read_text().split("VmHWM:")[1].split()[0])


def checkpoint(model: str) -> Path:
    patterns = ["*.json", "*.txt", "*.model", "model.safetensors"]
    return Path(huggingface_hub.snapshot_download(MODELS[model], allow_patterns=patterns, ignore_patterns=["*/*"]))


@dataclass
class Engines:
    build: Path
    threads: int

    def without_masks(self, model: str) -> Path:
        """A copy of the checkpoint. GPT-2's also holds causal masks, which llama.cpp's converter refuses."""
        folder = self.build / "peers" / model
        shutil.copytree(checkpoint(model), folder, dirs_exist_ok=True)
        if model == "GPT-2":
            tensors = safetensors.numpy.load_file(checkpoint(model) / "model.safetensors")
            kept = {name: values for name, values in tensors.items() if not name.endswith(".attn.bias")}
            safetensors.numpy.save_file(kept, folder / "model.safetensors")
        return folder

    def gguf(self, model: str, weights: str) -> Path:
        path = self.build / "peers" / f"{model}-{weights}.gguf"
        if path.exists():
            return path
        partial = path.with_suffix(".partial")
        if weights in ("f32", "bf16"):
            script = self.build / "peers/source/vendor/llama.cpp/convert_hf_to_gguf.py"
            command = [sys.executable, script, self.without_masks(model), "--outtype", weights, "--outfile", partial]
            subprocess.run(list(map(str, command)), check=True)
        else:
            import llama_cpp

            settings = llama_cpp.llama_model_quantize_default_params()
            settings.ftype = getattr(llama_cpp, f"LLAMA_FTYPE_MOSTLY_{weights.upper()}_0")
            if llama_cpp.llama_model_quantize(bytes(self.gguf(model, "f32")), bytes(partial), ctypes.byref(settings)):
                raise RuntimeError(f"llama.cpp could not quantise {model}")
        return partial.rename(path)

    def gradus(self, model: str, weights: str, cache: str = "f32") -> Side:
        program = self.build / "bin/bench_gradus_side"
        return Side("gradus", f"{cache} cache", [program, checkpoint(model), weights, str(self.threads), cache])

    def llama(self, model: str, weights: str, rows: int, positions: int) -> list[Side]:
        start: list[str | Path] = [self.build / "bin/bench_llama_side", self.gguf(model, weights), str(self.threads)]
        return [Side("llama.cpp", kind, [*start, kind, str(rows), str(positions)]) for kind in ("flash", "plain")]

    def ctranslate2(self, model: str, weights: str) -> list[Side]:
        if weights not in COMPUTE_TYPES:
            return []
        folder = self.build / "peers" / f"{model}-ctranslate2"
        if not (folder / "model.bin").exists():
            import ctranslate2.converters

            converter = ctranslate2.converters.TransformersConverter(str(checkpoint(model)))
            converter.convert(str(folder), quantization="float32", force=True)
        script = Path(__file__).with_name("ctranslate2_side.py")
        command: list[str | Path] = [sys.executable, script, folder, COMPUTE_TYPES[weights], str(self.threads)]
        return [Side("CTranslate2", name, command, settings) for name, settings in MATRIX_LIBRARIES.items()]
