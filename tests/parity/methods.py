"""Writes what transformers 4 gives for the methods that later versions have moved out.

Needs the packages of tests/parity/requirements-4.txt, and so an environment of its own.
"""

import json
import random
from pathlib import Path
from typing import Any

import torch
import transformers

HERE = Path(__file__).parent
Settings = dict[str, Any]


def run_alone(model: Any, prompt: list[int], options: Settings) -> list[Settings]:
    """The new tokens of each returned sequence up to its end token, and a beam's score."""
    torch.manual_seed(options.get("seed", 0))
    ids = torch.tensor([prompt])
    output = model.generate(
        ids,
        attention_mask=torch.ones_like(ids),
        return_dict_in_generate=True,
        output_scores=True,
        **{key: value for key, value in options.items() if key not in ("seed", "torch_rng")},
    )
    results = []
    for i, row in enumerate(output.sequences[:, 1 if model.config.is_encoder_decoder else len(prompt) :].tolist()):
        end = row.index(options["eos_token_id"]) + 1 if options["eos_token_id"] in row else len(row)
        results.append({"ids": row[:end]})
        if "num_beams" in options:
            results[-1]["score"] = round(output.sequences_scores[i].item(), 5)
    return results


def groups(rng: random.Random) -> Settings:
    count, size = rng.randint(2, 4), rng.randint(1, 3)
    return {
        "num_beams": count * size,
        "num_beam_groups": count,
        "diversity_penalty": round(rng.uniform(0.2, 3), 2),
        "num_return_sequences": rng.randint(1, count * size),
        "length_penalty": rng.choice([1.0, 0.0, round(rng.uniform(-1, 2), 2)]),
        "early_stopping": rng.choice([True, False, "never"]),
    }


def contrastive(rng: random.Random) -> Settings:
    return {"penalty_alpha": round(rng.uniform(0.05, 0.9), 2), "top_k": rng.randint(2, 6)}


def dola(rng: random.Random) -> Settings:
    options: Settings = {"dola_layers": rng.choice(["low", "high", [0], [0, 1], [1, 0]])}
    if rng.random() < 0.4:
        options |= {"do_sample": True, "torch_rng": True, "seed": rng.randrange(2**30), "temperature": 0.8}
    return options


def case(model: Any, name: str, prompts: list[list[int]], options: Settings) -> str:
    text = ",".join(f"{key}={json.dumps(value, separators=(',', ':'))}" for key, value in options.items())
    expected = [run_alone(model, prompt, options) for prompt in prompts]
    return json.dumps({"model": name, "options": text, "prompts": prompts, "expected": expected}, separators=(",", ":"))


def load(name: str | Path) -> Any:
    has_encoder = transformers.AutoConfig.from_pretrained(name).is_encoder_decoder
    family = transformers.AutoModelForSeq2SeqLM if has_encoder else transformers.AutoModelForCausalLM
    return family.from_pretrained(name, torch_dtype=torch.float32).eval()


def tiny_cases() -> list[str]:
    rng = random.Random(0)
    models = {name: load(HERE / "checkpoints" / name) for name in ("gpt2", "llama", "t5", "bart")}
    lines = []
    for method in [groups] * 80 + [contrastive] * 40 + [dola] * 30:
        name = rng.choice(["gpt2", "llama"] if method is dola else list(models))
        prompts = [[rng.randrange(4, 67) for _ in range(rng.randint(1, 18))] for _ in range(3)]
        options = {"max_new_tokens": rng.randint(1, 16), "eos_token_id": 1} | method(rng)
        if rng.random() < 0.4:
            options |= rng.choice([{"repetition_penalty": 1.3}, {"no_repeat_ngram_size": 2}])
        # An end token that really comes, so that rows and groups end at different times.
        options["eos_token_id"] = rng.choice(run_alone(models[name], prompts[0], options)[0]["ids"])
        lines.append(case(models[name], name, prompts, options))
    return lines


def real_cases() -> list[str]:
    lines = []
    texts = ["The lighthouse keeper", "On what date was the Declaration of Independence signed?", "1, 2, 3,"]
    for name in ("openai-community/gpt2", "HuggingFaceTB/SmolLM2-135M-Instruct"):
        model, tokenizer = load(name), transformers.AutoTokenizer.from_pretrained(name)
        mixes: list[dict[str, Any]] = [
            {"num_beams": 4, "num_beam_groups": 2, "diversity_penalty": 1.0, "num_return_sequences": 4},
            {"penalty_alpha": 0.6, "top_k": 4},
            {"dola_layers": "low", "repetition_penalty": 1.2},
            {"dola_layers": "high"},
        ]
        for options in mixes:
            limits = {"max_new_tokens": 12, "eos_token_id": tokenizer.eos_token_id}
            lines.append(case(model, name, [tokenizer.encode(text) for text in texts], limits | options))
    return lines


if __name__ == "__main__":
    transformers.logging.set_verbosity_error()  # type: ignore[no-untyped-call, unused-ignore]
    with torch.no_grad():
        (HERE / "expected" / "methods.jsonl").write_text("\n".join(tiny_cases()) + "\n")
        (HERE / "expected" / "methods_published.jsonl").write_text("\n".join(real_cases()) + "\n")
