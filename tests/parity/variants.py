"""Edits the tiny checkpoints as checkpoints differ in the wild, and records what transformers makes of each."""

import json
import shutil
import tempfile
from pathlib import Path
from typing import Any

import tiny_models
import torch
import transformers
from safetensors.torch import load_file, save_file

Settings = dict[str, Any]

FULL, SLIDING = "full_attention", "sliding_attention"
YARN: Settings = {"type": "yarn", "factor": 4.0}
GENERATION = "generation_config"

# Each has a checkpoint and any of: keys to set in `config` and to leave `without`; another `generation_config`, or
# None for no such file; tensors that are `renamed`; and tensors that are `added` as another one's rows in reverse.
VARIANTS: list[tuple[str, Settings]] = [
    ("mistral", {"config": {"layer_types": [FULL, SLIDING]}}),
    ("mistral", {"config": {"layer_types": [FULL, FULL]}}),
    ("mistral", {"config": {"layer_types": None}}),
    ("mistral", {"config": {"layer_types": [SLIDING, "attention"], "model_type": "ministral"}}),
    ("mistral", {"config": {"sliding_window": None}}),
    ("mistral", {"config": {"use_sliding_window": False, "max_window_layers": 1}}),
    ("mistral", {"config": {"attention_bias": True, "mlp_bias": True}}),
    ("mistral", {"without": ["max_position_embeddings", "sliding_window", "rope_parameters", "rms_norm_eps"]}),
    ("mistral", {"config": {"rope_scaling": YARN}, "without": ["max_position_embeddings"]}),
    ("llama", {"config": {"model_type": "mistral"}}),
    ("llama", {"config": {"sliding_window": 400}}),
    ("llama", {"config": {"sliding_window": 5, "layer_types": [FULL, FULL]}}),
    ("llama", {"config": {"is_causal": True, "per_layer_config": {}, "pretraining_tp": 2, "rope_interleaved": True}}),
    ("llama", {"config": {"hidden_act": "gelu_python"}}),
    ("llama", {"config": {"hidden_act": "gelu_python_tanh"}}),
    ("llama", {"config": {"hidden_act": "gelu_accurate"}}),
    ("llama", {"config": {"rope_scaling": YARN}, "without": ["max_position_embeddings"]}),
    ("llama", {"config": {"rope_scaling": {**YARN, "beta_fast": 0, "beta_slow": 0, "truncate": None}}}),
    ("llama", {"config": {"rope_scaling": {**YARN, "original_max_position_embeddings": 128.0}}}),
    ("llama-3", {"config": {"original_max_position_embeddings": 32}}),
    ("qwen2-yarn", {"config": {"original_max_position_embeddings": 32}}),
    ("qwen2", {"config": {"layer_types": [SLIDING, FULL], "mlp_bias": True}}),
    ("qwen2", {"config": {"max_window_layers": 0}, "without": ["layer_types"]}),
    ("qwen2", {"config": {"rope_scaling": YARN}, "without": ["max_position_embeddings"]}),
    ("qwen3", {"config": {"rope_scaling": YARN, "mlp_bias": True}, "without": ["max_position_embeddings"]}),
    ("gpt2", {"config": {"num_attention_heads": 4, "num_hidden_layers": 1}}),
    ("gpt2", {"config": {"hidden_size": 24, "max_position_embeddings": 64}, "without": ["n_embd", "n_positions"]}),
    ("gpt2", {"config": {"scale_attn_weights": False, "reorder_and_upcast_attn": True}}),
    ("t5", {"config": {"dense_act_fn": "silu"}}),
    ("t5", {"config": {"feed_forward_proj": "gated-gelu"}}),
    ("t5", {"config": {"feed_forward_proj": "gelu"}, "without": ["dense_act_fn", "is_gated_act"]}),
    ("t5", {"config": {"num_hidden_layers": 2}, "without": ["num_layers"]}),
    ("t5", {"config": {"hidden_size": 20, "num_attention_heads": 3, "head_dim": 6}, "without": ["d_model", "d_kv"]}),
    ("t5", {"config": {"tie_word_embeddings": False}, "without": ["scale_decoder_outputs"]}),
    ("t5", {"config": {"is_decoder": True}}),
    ("flan-t5", {"config": {"dense_act_fn": "relu"}}),
    ("bart", {"config": {"num_attention_heads": 4, "hidden_size": 24}, "without": ["d_model"]}),
    ("bart", {"config": {"normalize_before": True, "add_final_layer_norm": True, "is_decoder": True}}),
    ("pegasus", {"config": {"num_attention_heads": 4, "static_position_embeddings": False}}),
    # Tied matrices.
    ("llama-bf16-tied", {"renamed": {"model.embed_tokens": "lm_head"}}),
    ("llama-bf16-tied", {"added": {"lm_head": "model.embed_tokens"}}),
    ("gpt2", {"renamed": {"transformer.wte": "lm_head"}}),
    ("t5", {"renamed": {"shared": "lm_head"}}),
    ("t5", {"renamed": {"shared": "decoder.embed_tokens"}}),
    ("t5", {"added": {"encoder.embed_tokens": "shared"}}),
    ("t5", {"added": {"decoder.embed_tokens": "shared"}}),
    ("bart", {"renamed": {"model.shared": "lm_head"}}),
    ("bart", {"renamed": {"model.shared": "model.encoder.embed_tokens"}}),
    ("bart", {"added": {"model.encoder.embed_tokens": "model.shared"}}),
    ("pegasus", {"renamed": {"model.shared": "lm_head"}}),
    ("pegasus", {"added": {"model.decoder.embed_tokens": "model.shared"}}),
    # Settings of generation.
    ("bart", {GENERATION: None, "config": {"force_bos_token_to_be_generated": True}}),
    ("bart", {GENERATION: None, "without": ["forced_eos_token_id"]}),
    ("bart", {GENERATION: {"bos_token_id": 3, "eos_token_id": 1}}),
    ("llama", {GENERATION: {"top_k": -1, "top_p": -1, "temperature": -1, "min_p": 2, "typical_p": -1}}),
    ("llama", {GENERATION: {"top_k": 40.5, "top_p": 1.5, "typical_p": 2, "epsilon_cutoff": 2, "eta_cutoff": -1}}),
    ("llama", {GENERATION: {"no_repeat_ngram_size": -1, "encoder_no_repeat_ngram_size": -1, "min_length": -1}}),
    ("llama", {GENERATION: {"min_new_tokens": -1, "max_length": 1e30, "top_k": 50.0}}),
    ("llama", {GENERATION: {"max_length": -1}}),
    ("llama", {GENERATION: {"eos_token_id": [1, 1000], "suppress_tokens": [1000], "bad_words_ids": None}}),
    ("llama", {GENERATION: {"begin_suppress_tokens": [220, 50257], "suppress_tokens": []}}),
    ("llama", {GENERATION: {"eos_token_id": -1, "pad_token_id": -1, "min_length": 50}}),
    ("llama", {GENERATION: {"eos_token_id": [1, 2], "pad_token_id": 1000}}),
]


def edit(folder: Path, variant: Settings) -> None:
    def change(config: Settings) -> None:
        config.update(variant.get("config", {}))
        for key in variant.get("without", []):
            del config[key]

    tiny_models.edit_json(folder / "config.json", change)
    if GENERATION in variant:
        (folder / "generation_config.json").unlink()
    if variant.get(GENERATION):
        (folder / "generation_config.json").write_text(json.dumps(variant[GENERATION]))
    if "renamed" in variant or "added" in variant:
        tensors = {name: values.clone() for name, values in load_file(folder / "model.safetensors").items()}
        for old, new in variant.get("renamed", {}).items():
            tensors[f"{new}.weight"] = tensors.pop(f"{old}.weight")
        for new, old in variant.get("added", {}).items():
            tensors[f"{new}.weight"] = tensors[f"{old}.weight"].flip(0)
        save_file(tensors, folder / "model.safetensors", metadata={"format": "pt"})


def run(checkpoint: Path, variant: Settings) -> Settings:
    """Greedy tokens after the first 45 of the checkpoint's row, and the first logits of the last step."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = shutil.copytree(checkpoint, Path(scratch) / "model")
        edit(folder, variant)
        seq2seq = transformers.AutoConfig.from_pretrained(folder).is_encoder_decoder
        family: Any = transformers.AutoModelForSeq2SeqLM if seq2seq else transformers.AutoModelForCausalLM
        model = family.from_pretrained(folder, dtype=torch.float32)
        prompt = load_file(folder / "expected.safetensors")["prompt"][None, :45].long()
        output = model.generate(
            prompt,
            attention_mask=torch.ones_like(prompt),
            max_new_tokens=10,
            return_dict_in_generate=True,
            output_logits=True,
        )
        return {
            "ids": output.sequences[0, -len(output.logits) :].tolist(),
            "logits": [round(logit, 4) for logit in output.logits[-1][0, :6].tolist()],
        }


def write_all(root: Path, output: Path) -> None:
    lines = [{"checkpoint": name, **variant, **run(root / name, variant)} for name, variant in VARIANTS]
    output.write_text("".join(json.dumps(line) + "\n" for line in lines))
