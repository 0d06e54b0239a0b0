"""Times decoding and prefill on a GPU beside compiled torch, with random weights in the shape of a published model.

It needs torch and safetensors, and no network. A row's share is that of the card's bandwidth for decoding, and of its
bf16 rate for prefill, as torch measures both. The peer's weights are always bf16.
"""

import argparse
import math
import subprocess
import tempfile
from pathlib import Path

import peer
import torch

SHAPES = {
    "tiny": peer.Shape(64, 96, 2, 4, 2, 64),  # For trying this script.
    "135M": peer.Shape(576, 1536, 30, 9, 3, 49152),  # SmolLM2
    "1B": peer.Shape(2048, 8192, 16, 32, 8, 128256),  # Llama 3.2
    "8B": peer.Shape(4096, 14336, 32, 32, 8, 128256),  # Llama 3
}
BITS = {"bf16": 16, "q8": 8.25, "q4": 4.5}

Row = tuple[str, int, int]


def least_share(model: str, weights: str, row: Row) -> float:
    kind, context, batch = row
    if (model, weights, batch) != ("8B", "bf16", 1):
        return 0
    return 0.75 if kind != "prefill" else 0.5 if context >= 2048 else 0


def peer_rates(model: peer.Llama, rows: list[Row], steps: int) -> dict[Row, float]:
    rates: dict[Row, float] = {}
    for row in rows:
        kind, context, batch = row
        try:
            known = rates.get(("generate", context, batch))
            rates[row] = (
                model.prefill_rate(context)
                if kind == "prefill"
                else known or model.decoding_rate(context, batch, steps)
            )
        except torch.OutOfMemoryError:
            rates[row] = math.nan
    return rates


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="the path of bench_gpu")
    parser.add_argument("model", choices=SHAPES)
    parser.add_argument("--weights", choices=BITS, default="bf16")
    parser.add_argument("--contexts", nargs="+", type=int, default=[128, 2048, 8192])
    parser.add_argument("--batches", nargs="+", type=int, default=[1, 32])
    parser.add_argument("--steps", type=int, default=128)
    parser.add_argument("--torch-device", choices=["cuda", "cpu"], default="cuda")
    given = parser.parse_args()
    shape, device = SHAPES[given.model], given.torch_device
    kinds = [("generate", 1), *(("serve", batch) for batch in given.batches), ("prefill", 1)]
    rows = [(kind, context, batch) for kind, batch in kinds for context in given.contexts]

    torch.manual_seed(0)
    torch.set_grad_enabled(False)
    on_gpu = device == "cuda"
    bandwidth, flops = (
        peer.bandwidth(device, 1 << 30 if on_gpu else 1 << 20),
        peer.flops(device, 8192 if on_gpu else 64),
    )
    name = torch.cuda.get_device_name() if on_gpu else device
    print(
        f"{name}: {bandwidth / 1e9:.0f} GB/s, {flops / 1e12:.0f} TFLOP/s in bf16; torch {torch.__version__}", flush=True
    )

    with tempfile.TemporaryDirectory() as folder:
        model = peer.Llama(shape, device)
        model.save(Path(folder))
        theirs = peer_rates(model, rows, given.steps)
        del model
        torch.compiler.reset()
        torch.cuda.empty_cache()

        print(f"{'tokens/s':10}{'context':>8}{'batch':>6}{'gradus':>10}{'torch':>10}{'ratio':>7}{'share':>7}")
        command = [given.program, folder, given.weights, str(given.steps), *(":".join(map(str, row)) for row in rows)]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as program:
            for row, line in zip(rows, program.stdout or [], strict=False):
                (kind, context, batch), ours = row, float(line.split()[1])
                read = shape.step_bytes(context + given.steps // 2, batch, BITS[given.weights]) / batch
                share = ours * shape.prefill_flops(context) / flops if kind == "prefill" else ours * read / bandwidth
                least = least_share(given.model, given.weights, row)
                verdict = "  behind torch" * (ours < theirs[row]) + f"  below {least:.0%}" * (share < least)
                figures = f"{ours:10.1f}{theirs[row]:10.1f}{ours / theirs[row]:7.2f}{share:7.0%}"
                print(f"{kind:10}{context:8}{batch:6}{figures}{verdict}", flush=True)
    raise SystemExit(program.returncode)


if __name__ == "__main__":
    main()
