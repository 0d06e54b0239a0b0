"""Runs transformers with random mixes of options, one prompt at a time."""

import json
import random
from pathlib import Path
from typing import Any

import torch
from tiny_models import VOCAB, Settings, load

MIXES = 600


def run_alone(model: Any, prompt: list[int], options: Settings) -> list[Settings]:
    """The new tokens of each returned sequence up to its end token, and a beam's score."""
    arguments = {key: value for key, value in options.items() if key not in ("seed", "torch_rng")}
    torch.manual_seed(options.get("seed", 0))
    ids = torch.tensor([prompt])
    output = model.generate(
        ids, attention_mask=torch.ones_like(ids), return_dict_in_generate=True, output_scores=True, **arguments
    )
    eos = options.get("eos_token_id", model.generation_config.eos_token_id)
    scores = getattr(output, "sequences_scores", None)
    results = []
    for i, row in enumerate(output.sequences[:, 1 if model.config.is_encoder_decoder else len(prompt) :].tolist()):
        ends = [place for place, token in enumerate(row) if token in (eos if isinstance(eos, list) else [eos])]
        result: Settings = {"ids": row[: ends[0] + 1] if ends else row}
        if scores is not None:
            result["score"] = round(scores[i].item(), 5)
        # transformers fills a pool that has too few sequences with dead beams, whose scores start from -1e9.
        if result.get("score", 0) > -1e5:
            results.append(result)
    return results


def as_text(options: Settings) -> str:
    return ",".join(f"{key}={json.dumps(value, separators=(',', ':'))}" for key, value in options.items())


def random_options(rng: random.Random) -> Settings:
    def ids(most: int) -> list[int]:
        return rng.sample(range(4, VOCAB), rng.randint(1, most))

    def between(low: float, high: float) -> float:
        return round(rng.uniform(low, high), 3)

    options: Settings = {"max_new_tokens": rng.randint(1, 20)} if rng.random() < 0.8 else {"max_length": 24}
    choices: Settings = {
        "eos_token_id": ids(4),
        "repetition_penalty": between(0.7, 2),
        "no_repeat_ngram_size": rng.randint(1, 3),
        "encoder_no_repeat_ngram_size": rng.randint(1, 3),
        rng.choice(["min_new_tokens", "min_length"]): rng.randint(1, 12),
        "bad_words_ids": [ids(2) for _ in range(12)],
        "sequence_bias": [[[first, *ids(2)[1:]], between(-4, 4)] for first in ids(6)],
        "suppress_tokens": ids(8),
        "begin_suppress_tokens": ids(20),
        "forced_bos_token_id": 2,
        "forced_eos_token_id": 1,
        "renormalize_logits": True,
    }
    beams, sampling = rng.random() < 0.5, rng.random() < 0.5
    if beams:
        options["num_beams"] = rng.randint(2, 5)
        options["num_return_sequences"] = rng.randint(1, options["num_beams"])
        options["length_penalty"] = rng.choice([1.0, 0.0, between(-1, 2.5)])
        options["early_stopping"] = rng.choice([True, False, "never"])
        options["eos_token_id"] = ids(5)
    elif sampling:
        options["num_return_sequences"] = rng.choice([1, 1, 3])
    else:
        # transformers applies this one to the first row of a prompt only.
        choices["encoder_repetition_penalty"] = between(0.5, 2)
    if sampling:
        options |= {"do_sample": True, "torch_rng": True, "seed": rng.randrange(2**40)}
        choices |= {
            "temperature": between(0.3, 2),
            "top_k": rng.choice([0, 1, 3, 10, 100]),
            "top_p": between(0.1, 0.99),
            "min_p": between(0.01, 0.5),
            "typical_p": between(0.2, 0.95),
            "epsilon_cutoff": between(0.002, 0.05),
            "eta_cutoff": between(0.002, 0.2),
        }
    return {key: value for key, value in choices.items() if rng.random() < 0.25} | options


def write_all(checkpoints: Path, path: Path) -> None:
    models = {name: load(checkpoints / name) for name in ("gpt2", "t5", "llama", "bart")}
    rng = random.Random(0)
    with path.open("w") as file:
        for _ in range(MIXES):
            name = rng.choice(list(models))
            options = random_options(rng)
            prompts = [[rng.randrange(VOCAB) for _ in range(rng.randint(1, 18))] for _ in range(3)]
            expected = [run_alone(models[name], prompt, options) for prompt in prompts]
            case = {"model": name, "options": as_text(options), "prompts": prompts, "expected": expected}
            file.write(json.dumps(case, separators=(",", ":")) + "\n")
