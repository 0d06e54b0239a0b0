"""Writes attention.txt: what torch's own layer gives for the inputs of examples/lessons/attention.cpp."""

from pathlib import Path

import torch

x = torch.arange(48.0).reshape(2, 3, 8).sin()
wq, wk, wv, wo = ((torch.arange(64.0).reshape(8, 8) ** 2 * frequency).cos() / 2 for frequency in (1, 2, 3, 4))
layer = torch.nn.MultiheadAttention(8, 2, bias=False, batch_first=True)
layer.load_state_dict({"in_proj_weight": torch.cat([wq.T, wk.T, wv.T]), "out_proj.weight": wo})
result, _ = layer(x, x, x, attn_mask=torch.ones(3, 3, dtype=torch.bool).triu(1))
Path(__file__).with_name("attention.txt").write_text("".join(f"{value:.7f}\n" for value in result.flatten().tolist()))
