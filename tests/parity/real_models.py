"""Runs transformers on published checkpoints."""

import json
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import soundfile
import torch
import transformers
from huggingface_hub import snapshot_download
from option_mixes import as_text, run_alone
from tiny_models import Settings, load
from tokenizers import Tokenizer

PROMPTS = json.loads((Path(__file__).parent / "prompts.json").read_text())
LOGIT_STRIDE = 499
DRAW: Settings = {"do_sample": True, "torch_rng": True}

USUAL_SETTINGS: list[Settings] = [
    {"repetition_penalty": 1.3},
    {"no_repeat_ngram_size": 2, "min_new_tokens": 12},
    {"num_beams": 4},
    {"num_beams": 4, "early_stopping": True, "no_repeat_ngram_size": 3, "length_penalty": 2.0},
    {"num_beams": 5, "num_return_sequences": 3, "early_stopping": "never"},
    {**DRAW, "seed": 1},
    {**DRAW, "seed": 2, "temperature": 0.7, "top_p": 0.9},
    {**DRAW, "seed": 3, "top_k": 0, "top_p": 0.92, "num_return_sequences": 2},
    {**DRAW, "seed": 4, "top_k": 0, "min_p": 0.05, "temperature": 1.2, "repetition_penalty": 1.1},
    {**DRAW, "seed": 5, "top_k": 0, "typical_p": 0.9},
    {**DRAW, "seed": 6, "top_k": 0, "eta_cutoff": 0.001, "epsilon_cutoff": 0.0003},
    {**DRAW, "seed": 7, "num_beams": 3, "temperature": 0.8},
]


def fetch(name: str) -> Path:
    return Path(snapshot_download(name, allow_patterns=["*.json", "model*.safetensors"], ignore_patterns="*/*"))


def case(model: Any, prompts: list[list[int]], options: Settings) -> Settings:
    return {
        "options": as_text(options),
        "prompts": prompts,
        "expected": [run_alone(model, p, options) for p in prompts],
    }


def some_logits(model: Any, prompt: list[int], generated: list[int]) -> list[float]:
    """A regular sample of the logits from which the last token was chosen."""
    if model.config.is_encoder_decoder:
        target = [model.config.decoder_start_token_id, *generated[:-1]]
        output = model(torch.tensor([prompt]), decoder_input_ids=torch.tensor([target]))
    else:
        output = model(torch.tensor([prompt + generated[:-1]]))
    return [round(value, 4) for value in output.logits[0, -1, ::LOGIT_STRIDE].tolist()]


def plain_model(name: str, texts: list[str], settings: list[Settings], greedy: bool = True) -> Settings:
    model = load(fetch(name))
    prompts = transformers.AutoTokenizer.from_pretrained(name)(texts)["input_ids"]
    first = case(model, prompts, {"max_new_tokens": 24} if greedy else {})
    best = [sequences[0]["ids"] for sequences in first["expected"]]
    cases = [first, *(case(model, prompts[:3], {"max_new_tokens": 20, **each}) for each in settings)]
    # In float32, transformers' own rounding moves some of GPT-2's logits by more than the tests allow.
    # A mixture of experts is too large for float64.
    model = model if hasattr(model.config, "num_local_experts") else model.double()
    return {
        "texts": texts,
        "cases": cases,
        "logit_stride": LOGIT_STRIDE,
        "logits": [some_logits(model, prompt, ids) for prompt, ids in zip(prompts, best, strict=True)],
    }


def chat(name: str) -> Settings:
    model = load(fetch(name))
    tokenizer: Any = transformers.AutoTokenizer.from_pretrained(name)
    messages: list[dict[str, str]] = []
    turns = []
    for text in PROMPTS["chat"]:
        messages.append({"role": "user", "content": text})
        prompt = tokenizer.apply_chat_template(messages, add_generation_prompt=True, return_dict=False)
        ids = run_alone(model, prompt, {"max_new_tokens": 40})[0]["ids"]
        reply = tokenizer.decode(ids, skip_special_tokens=True)
        messages.append({"role": "assistant", "content": reply})
        turns.append({"user": text, "prompt": prompt, "ids": ids, "text": reply})
    return {"turns": turns}


def choices(name: str) -> Settings:
    """The log-probability of each answer after its question."""
    model = load(fetch(name))
    tokenizer: Any = transformers.AutoTokenizer.from_pretrained(name)

    def score(question: str, answer: str) -> float:
        start, ids = len(tokenizer.encode(question)), torch.tensor(tokenizer.encode(question + answer))
        logprobs = model(ids[None]).logits[0, start - 1 : -1].log_softmax(-1)
        return round(float(logprobs.gather(-1, ids[start:, None]).sum()), 5)

    return {text: {each: score(text, each) for each in answers} for text, answers in PROMPTS["choose"].items()}


def transcript(name: str) -> Settings:
    """Of speech that flite makes, as the test does."""
    speech = PROMPTS["speech"]
    with tempfile.NamedTemporaryFile(suffix=".wav") as file:
        subprocess.run(["flite", "-voice", "slt", "-t", speech, file.name], check=True)
        samples, rate = soundfile.read(file.name, dtype="float32")
    processor: Any = transformers.AutoProcessor.from_pretrained(name)
    model: Any = transformers.AutoModelForSpeechSeq2Seq.from_pretrained(name, dtype=torch.float32)
    features = processor(samples, sampling_rate=rate, return_tensors="pt").input_features
    ids = model.generate(features, num_beams=5)[0].tolist()
    return {"speech": speech, "ids": ids, "text": processor.decode(ids, skip_special_tokens=True)}


def examples() -> dict[str, str]:
    """What the programs in examples/ should print."""

    def text(name: str, prompt: str, **options: Any) -> str:
        tokenizer = Tokenizer.from_file(str(fetch(name) / "tokenizer.json"))
        ids = run_alone(load(fetch(name)), tokenizer.encode(prompt).ids, {"max_new_tokens": 20, **options})[0]["ids"]
        return str(tokenizer.decode(ids))

    amateur = load(fetch("distilbert/distilgpt2"))

    def contrast(ids: Any, scores: Any) -> Any:
        difference = scores.log_softmax(-1) - amateur(ids).logits[:, -1].log_softmax(-1)
        return difference.masked_fill(scores.softmax(-1) < 0.1 * scores.softmax(-1).max(), -torch.inf)

    gpt2 = "openai-community/gpt2"
    sentences = ["translate English to German: The house is wonderful.", "translate English to French: Good morning."]
    return {
        "greedy_loop": text(gpt2, "The capital of France is"),
        "translate": "\n".join(text("google-t5/t5-small", sentence) for sentence in sentences),
        "guidance": text(gpt2, "Today a dragon flew over Paris, and", guidance_scale=1.5),
        "contrastive": text(gpt2, "The lighthouse keeper", logits_processor=[contrast]),
    }


def write_all(folder: Path) -> None:
    def write(name: str, values: Settings) -> None:
        (folder / f"{name}.json").write_text(json.dumps(values, separators=(",", ":")) + "\n")

    write("examples", examples())
    write("gpt2", plain_model("openai-community/gpt2", PROMPTS["continue"], USUAL_SETTINGS))
    write("t5-small", plain_model("google-t5/t5-small", PROMPTS["instruct"], USUAL_SETTINGS))
    write("flan-t5-small", plain_model("google/flan-t5-small", PROMPTS["instruct"], []))
    for name in ("SmolLM2-135M-Instruct", "SmolLM2-360M-Instruct"):
        write(name, chat(f"HuggingFaceTB/{name}"))
    for name in ("EleutherAI/pythia-160m", "ibm-granite/granite-3.1-1b-a400m-instruct"):
        write(name.split("/")[1], plain_model(name, PROMPTS["continue"][:5], [{"num_beams": 3}]))
    write("choices", choices("HuggingFaceTB/SmolLM2-135M-Instruct"))
    write("whisper-tiny", transcript("openai/whisper-tiny"))
    write("bart-large-cnn", plain_model("facebook/bart-large-cnn", PROMPTS["summarise"], [], greedy=False))
