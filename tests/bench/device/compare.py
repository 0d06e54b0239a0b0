"""Times greedy generation on a GPU beside transformers, with random bfloat16 weights in the shapes of published models.

It needs torch and transformers, and no network. Each figure is the median of five whole calls, prompt included.
"""

import argparse
import statistics
import subprocess
import tempfile
import time
from typing import Any

import torch
import transformers

PROMPT_LENGTH = 32
TARGET = 3
OPTIONS = "static_shapes,bucket_width=256,limit_graphs,reuse_cache"


def llama(width: int, inner: int, layers: int, heads: int, shared_heads: int, vocabulary: int) -> Any:
    return transformers.LlamaConfig(
        hidden_size=width,
        intermediate_size=inner,
        num_hidden_layers=layers,
        num_attention_heads=heads,
        num_key_value_heads=shared_heads,
        vocab_size=vocabulary,
        tie_word_embeddings=True,
    )


SHAPES = {
    "gpt2": transformers.GPT2Config(),
    "t5-small": transformers.T5Config.from_dict({"decoder_start_token_id": 0}),
    "SmolLM2-135M": llama(576, 1536, 30, 9, 3, 49152),
    "Llama-3.2-1B": llama(2048, 8192, 16, 32, 8, 128256),
}


def their_rate(model: Any, batch: int, steps: int) -> float:
    prompts = (torch.arange(PROMPT_LENGTH) + torch.arange(10, 10 + batch)[:, None]).to(model.device)
    rates = []
    for _ in range(6):
        begun = time.perf_counter()
        model.generate(
            prompts, attention_mask=torch.ones_like(prompts), min_new_tokens=steps, max_new_tokens=steps, pad_token_id=0
        ).cpu()
        rates.append(batch * steps / (time.perf_counter() - begun))
    return statistics.median(rates[1:])


def our_rate(program: str, folder: str, batch: int, steps: int) -> float:
    options = f"min_new_tokens={steps},max_new_tokens={steps},{OPTIONS}"
    return float(subprocess.check_output([program, folder, str(batch), str(PROMPT_LENGTH), options]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="the path of bench_gpu")
    parser.add_argument("--models", nargs="+", choices=SHAPES, default=list(SHAPES))
    parser.add_argument("--batches", nargs="+", type=int, default=[1, 32])
    parser.add_argument("--steps", type=int, default=128)
    parser.add_argument("--torch-device", default="cuda")
    arguments = parser.parse_args()

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    torch.manual_seed(0)
    print(f"{'tokens/s':14}{'batch':>6}{'gradus':>10}{'transformers':>14}{'ratio':>7}")
    for name in arguments.models:
        config = SHAPES[name]
        kind = transformers.AutoModelForSeq2SeqLM if config.is_encoder_decoder else transformers.AutoModelForCausalLM
        model = kind.from_config(config).to(arguments.torch_device, torch.bfloat16).eval()
        with tempfile.TemporaryDirectory() as folder:
            model.save_pretrained(folder)
            for batch in arguments.batches:
                theirs = their_rate(model, batch, arguments.steps)
                ours = our_rate(arguments.program, folder, batch, arguments.steps)
                verdict = "" if ours >= TARGET * theirs else f"  below the target of {TARGET}"
                print(f"{name:14}{batch:6}{ours:10.1f}{theirs:14.1f}{ours / theirs:7.2f}{verdict}", flush=True)


if __name__ == "__main__":
    main()
