"""Usage: openvino_export.py SOURCE f32|bf16|q8|q4 OUTPUT

SOURCE is a checkpoint, or for q8 and q4 an earlier OUTPUT. This runs in the environment of requirements-exporter.txt.
"""

import sys
from pathlib import Path

NAME = "openvino_model.xml"


def export(checkpoint: Path, weights: str, output: Path) -> None:
    import torch
    import transformers
    from optimum.exporters.openvino import export_from_model  # type: ignore[import-not-found]

    dtype = {"f32": torch.float32, "bf16": torch.bfloat16}[weights]
    model = transformers.AutoModelForCausalLM.from_pretrained(checkpoint, dtype=dtype)
    export_from_model(model, output, task="text-generation-with-past", patch_16bit_model=weights == "bf16")


def compress(exported: Path, weights: str, output: Path) -> None:
    import nncf  # type: ignore[import-not-found]
    import openvino  # type: ignore[import-not-found]

    modes = nncf.CompressWeightsMode
    settings = {"q8": {"mode": modes.INT8_ASYM}, "q4": {"mode": modes.INT4_ASYM, "group_size": 64}}[weights]
    model = nncf.compress_weights(openvino.Core().read_model(exported / NAME), **settings)
    openvino.save_model(model, output / NAME, compress_to_fp16=False)


if __name__ == "__main__":
    source, weights, output = sys.argv[1:]
    (compress if weights.startswith("q") else export)(Path(source), weights, Path(output))
