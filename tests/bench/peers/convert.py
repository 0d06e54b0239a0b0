"""Converts checkpoints with each engine's own tools, once, and keeps the results in the build's folder `peers`."""

import shutil
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import safetensors.numpy
from models import EXPERTS, GPT2, SMALL, checkpoint, stored_format

HERE = Path(__file__).parent
LLAMA_SOURCE = "peers/source/vendor/llama.cpp"
# The importance matrices come from what the small model writes after these. None is about programming, as the text
# of the divergences is.
OPENINGS = (
    "The history of the Roman Empire",
    "Once upon a time, in a village by the sea,",
    "To bake a loaf of bread, first",
    "Photosynthesis is",
    "Dear Sir or Madam,",
    "The central bank said on Tuesday that",
    "Question: A train travels 120 km in 2 hours.",
    "The patient was admitted with",
    '"Where have you been?" she asked.',
    "The court held that",
    "In the second half of the match,",
    "A traveller in Japan should",
    "Beethoven's late quartets",
    "The planets of the solar system",
    "Philosophers have long asked whether",
    "The engine of a car works by",
)
CALIBRATION_CHUNKS = 5  # Of 512 tokens.


def run(*command: object) -> None:
    """Shows the program's output only if it fails, to keep it out of the tables."""
    done = subprocess.run(list(map(str, command)), stdout=subprocess.PIPE, stderr=subprocess.STDOUT, check=False)
    if done.returncode != 0:
        raise RuntimeError(f"{' '.join(map(str, command))} failed:\n{done.stdout[-4000:].decode(errors='replace')}")


def without_masks(model: str, folder: Path) -> Path:
    """GPT-2's checkpoint also holds causal masks, which llama.cpp's converter refuses."""
    if model != GPT2:
        return checkpoint(model)
    shutil.copytree(checkpoint(model), folder)
    tensors = safetensors.numpy.load_file(checkpoint(model) / "model.safetensors")
    kept = {name: values for name, values in tensors.items() if not name.endswith(".attn.bias")}
    safetensors.numpy.save_file(kept, folder / "model.safetensors")
    return folder


@dataclass
class Converted:
    build: Path

    def kept(self, name: str, make: Callable[[Path], object]) -> Path:
        """`make` writes into a folder that is then deleted, so a conversion that is cut short leaves nothing."""
        path = self.build / "peers" / name
        if not path.exists():
            print(f"Making {name}", file=sys.stderr)
            with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
                make(Path(scratch, name))
                Path(scratch, name).rename(path)
        return path

    def packed(self, model: str, weights: str) -> Path:
        command = [self.build / "bin/gradus", "pack", "--model", checkpoint(model), "--weights", weights, "--output"]
        return self.kept(f"{model}-{weights}-packed", lambda path: run(*command, path))

    def drop_stale_packs(self) -> None:
        built = (self.build / "bin/gradus").stat().st_mtime
        for folder in (self.build / "peers").glob("*-packed"):
            if (folder / "model.safetensors").stat().st_mtime < built:
                shutil.rmtree(folder)

    def gguf(self, model: str, weights: str) -> Path:
        """`q8` and `q4` are q8_0 and q4_0. `Q4_K_M` has an importance matrix."""

        def convert(path: Path) -> None:
            script = self.build / LLAMA_SOURCE / "convert_hf_to_gguf.py"
            source = without_masks(model, path.with_name("checkpoint"))
            run(sys.executable, script, source, "--outtype", weights, "--outfile", path)

        def quantise(path: Path) -> None:
            importance = ["--imatrix", self.importance(model)] if weights == "Q4_K_M" else []
            name = {"q8": "Q8_0", "q4": "Q4_0"}.get(weights, weights)
            source = self.gguf(model, stored_format(model))
            run(self.llama_tool("quantize"), *importance, source, path, name)
            if model == EXPERTS:  # No row reads its 16 bits.
                source.unlink()

        return self.kept(f"{model}-{weights}.gguf", convert if weights in ("f32", "bf16") else quantise)

    def llama_tool(self, name: str) -> Path:
        """llama-cpp-python builds the libraries that llama.cpp's programs need, but not the programs."""

        def make(path: Path) -> None:
            source, libraries = self.build / LLAMA_SOURCE, Path(sysconfig.get_path("platlib"), "lib")
            headers = [f"-I{source / folder}" for folder in ("common", "include", "ggml/include", "vendor")]
            linked = [f"-L{libraries}", f"-Wl,--disable-new-dtags,-rpath,{libraries}"]
            linked += ["-lllama-common", "-lllama", "-lggml", "-lggml-base"]
            run("c++", "-std=c++17", "-O2", *headers, *(source / "tools" / name).glob("*.cpp"), *linked, "-o", path)

        return self.kept(f"llama-{name}", make)

    def importance(self, model: str) -> Path:
        def make(path: Path) -> None:
            inputs = ["-m", self.gguf(model, stored_format(model)), "-f", self.calibration_text()]
            run(self.llama_tool("imatrix"), *inputs, "-c", 512, "--chunks", CALIBRATION_CHUNKS, "--no-ppl", "-o", path)

        return self.kept(f"{model}-importance.gguf", make)

    def calibration_text(self) -> Path:
        def make(path: Path) -> None:
            import llama_cpp

            writer = llama_cpp.Llama(str(self.gguf(SMALL, "q8")), seed=1, n_threads=1, n_threads_batch=1, verbose=False)
            settings = {"max_tokens": 176, "temperature": 1, "logit_bias": {writer.token_eos(): -100}}
            path.write_text("\n\n".join(text + writer(text, **settings)["choices"][0]["text"] for text in OPENINGS))

        return self.kept("calibration.txt", make)

    def ctranslate2(self, model: str, compute_type: str) -> Path:
        program = Path(sys.executable).with_name("ct2-transformers-converter")
        command = [program, "--model", checkpoint(model), "--quantization", compute_type, "--output_dir"]
        return self.kept(f"{model}-{compute_type}-ctranslate2", lambda path: run(*command, path))

    def openvino(self, model: str, weights: str) -> Path:
        def make(path: Path) -> None:
            source = self.openvino(model, stored_format(model)) if weights.startswith("q") else checkpoint(model)
            run(self.build / "peers/exporter/bin/python", "-B", HERE / "openvino_export.py", source, weights, path)

        return self.kept(f"{model}-{weights}-openvino", make)

    def onnxruntime(self, model: str, precision: str) -> Path:
        def make(path: Path) -> None:
            builder = [sys.executable, "-m", "onnxruntime_genai.models.builder", "-e", "cpu", "-p", precision]
            folders = ["-i", checkpoint(model), "-o", path, "-c", path.with_name("cache")]
            # Blocks of 64 are a little faster than its default of 32.
            run(*builder, *folders, "--extra_options", "prune_lm_head=true", "block_size=64", "hf_token=false")

        return self.kept(f"{model}-{precision}-onnxruntime", make)

    def reference(self, model: str) -> Path:
        script = HERE / "reference.py"
        return self.kept(f"{model}-reference.npz", lambda path: run(sys.executable, script, checkpoint(model), path))
