"""Writes tiny random checkpoints of the first families, each with transformers' logits for one long row."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
import transformers
from safetensors.torch import load_file, save_file

VOCAB = 67
Settings = dict[str, Any]

GPT2: Settings = {"model_type": "gpt2", "n_embd": 24, "n_head": 3, "n_layer": 2, "n_positions": 64}
T5: Settings = {
    "model_type": "t5",
    "d_model": 20,
    "d_kv": 6,
    "d_ff": 35,
    "num_heads": 3,
    "num_layers": 2,
    "decoder_start_token_id": 0,
}
LLAMA: Settings = {
    "model_type": "llama",
    "hidden_size": 24,
    "intermediate_size": 37,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "head_dim": 12,
    "max_position_embeddings": 512,
}
BART: Settings = {
    "model_type": "bart",
    "d_model": 24,
    "encoder_layers": 1,
    "decoder_layers": 2,
    "encoder_attention_heads": 2,
    "decoder_attention_heads": 3,
    "encoder_ffn_dim": 19,
    "decoder_ffn_dim": 33,
    "max_position_embeddings": 64,
    "decoder_start_token_id": 1,
    "forced_eos_token_id": None,
}
TRAINED: Settings = {"rope_theta": 500.0, "factor": 4.0, "original_max_position_embeddings": 128}
WINDOW: Settings = {"use_sliding_window": True, "sliding_window": 21, "max_window_layers": 1}

MODELS: dict[str, Settings] = {
    "gpt2": GPT2,
    "gpt2-f16-scaled": {**GPT2, "dtype": "float16", "scale_attn_by_inverse_layer_idx": True, "n_inner": 31},
    "t5": T5,
    "flan-t5": {**T5, "feed_forward_proj": "gated-gelu", "tie_word_embeddings": False, "num_decoder_layers": 1},
    "llama": {**LLAMA, "attention_bias": True, "mlp_bias": True},
    "llama-bf16-tied": {**LLAMA, "dtype": "bfloat16", "tie_word_embeddings": True, "num_key_value_heads": 1},
    "llama-linear": {**LLAMA, "rope_parameters": {"rope_type": "linear", "rope_theta": 500.0, "factor": 2.5}},
    "llama-3": {
        **LLAMA,
        "rope_parameters": {"rope_type": "llama3", **TRAINED, "low_freq_factor": 1.0, "high_freq_factor": 4.0},
    },
    "mistral": {**LLAMA, "model_type": "mistral", "sliding_window": 37},
    "qwen2": {**LLAMA, "model_type": "qwen2", **WINDOW},
    "qwen2-yarn": {**LLAMA, "model_type": "qwen2", "rope_parameters": {"rope_type": "yarn", **TRAINED}},
    "qwen3": {**LLAMA, "model_type": "qwen3", "head_dim": 20},
    "bart": BART,
    "pegasus": {**BART, "model_type": "pegasus", "scale_embedding": True, "activation_function": "relu"},
}


def load(folder: Path) -> Any:
    config = transformers.AutoConfig.from_pretrained(folder)
    family: Any = transformers.AutoModelForSeq2SeqLM if config.is_encoder_decoder else transformers.AutoModelForCausalLM
    if hasattr(config, "text_config"):
        family = transformers.AutoModelForImageTextToText
    return family.from_pretrained(
        folder, dtype=torch.float32, attn_implementation="eager", experts_implementation="eager"
    ).eval()


def edit_json(path: Path, change: Callable[[Settings], object]) -> None:
    settings = json.loads(path.read_text())
    change(settings)
    path.write_text(json.dumps(settings, indent=2) + "\n")


def as_version_4(config: Settings) -> None:
    rope = config.pop("rope_parameters")
    config["rope_theta"] = rope.pop("rope_theta")
    config["rope_scaling"] = {"type": rope.pop("rope_type"), **rope}
    config["torch_dtype"] = config.pop("dtype")
    config.pop("layer_types", None)


def write_checkpoint(folder: Path, settings: Settings) -> None:
    settings = {"vocab_size": VOCAB, "bos_token_id": 3, "eos_token_id": 1, "pad_token_id": 0, **settings}
    dtype = getattr(torch, settings.pop("dtype", "float32"))
    config = transformers.AutoConfig.for_model(**settings)
    family: Any = transformers.AutoModelForSeq2SeqLM if config.is_encoder_decoder else transformers.AutoModelForCausalLM
    model = family.from_config(config)
    for name, values in model.state_dict().items():
        if config.model_type == "pegasus" and "embed_positions" in name:
            continue
        is_gain = values.ndim == 1 and name.endswith("weight")
        values.normal_(1.0 if is_gain else 0.0, 1.0 if config.model_type == "t5" and "shared" in name else 0.3)
    model.to(dtype).save_pretrained(folder, max_shard_size="20KB" if config.model_type == "mistral" else "1GB")

    weights = folder / "model.safetensors"
    if folder.name == "flan-t5":
        tensors = {**load_file(weights), "lm_head.weight": 0.3 * torch.randn(VOCAB, config.d_model)}
        save_file(tensors, weights, metadata={"format": "pt"})
    if folder.name in ("llama-linear", "qwen2-yarn"):
        edit_json(folder / "config.json", as_version_4)


def logits_of(model: Any) -> dict[str, torch.Tensor]:
    short = model.config.model_type in ("gpt2", "bart", "pegasus")
    source = torch.randint(VOCAB, (1, 60 if short else 300))
    expected = {"prompt": source[0].int()}
    if model.config.is_encoder_decoder:
        target = torch.randint(VOCAB, (1, 50 if short else 150))
        target[0, 0] = model.config.decoder_start_token_id
        output = model(source, decoder_input_ids=target, output_hidden_states=True)
        expected["target"] = target[0].int()
        hidden = output.decoder_hidden_states
    else:
        output = model(source, output_hidden_states=True)
        hidden = output.hidden_states
    expected["logits"] = output.logits[0, -50:].contiguous()
    expected["embedded"] = hidden[0][0, -1].contiguous()
    return expected


def write_all(root: Path) -> None:
    for seed, (name, settings) in enumerate(MODELS.items()):
        torch.manual_seed(seed)
        write_checkpoint(root / name, settings)
        save_file(logits_of(load(root / name)), root / name / "expected.safetensors")
