"""Makes an OLMo 2 checkpoint with the shape and the matrices of a Llama one. Usage: same_shape.py LLAMA FOLDER

Its text is nonsense. It needs the packages of tests/parity/requirements.txt.
"""

import json
import sys
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file

if __name__ == "__main__":
    source, target = (Path(name) for name in sys.argv[1:])
    target.mkdir(parents=True, exist_ok=True)
    config = json.loads((source / "config.json").read_text())
    (target / "config.json").write_text(json.dumps({**config, "model_type": "olmo2"}))
    tensors = {}
    for name, values in load_file(source / "model.safetensors").items():
        tensors[name.replace("input_layernorm", "post_feedforward_layernorm")] = values
        if name.endswith(("q_proj.weight", "k_proj.weight")):
            tensors[name.replace("_proj", "_norm")] = torch.ones(len(values))
    save_file(tensors, target / "model.safetensors")
