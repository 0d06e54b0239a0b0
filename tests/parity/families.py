"""Writes tiny random checkpoints of the families that are built from the decoder's parts, and adapters for others.

Each gets transformers' logits for one long row, and its greedy and beam tokens.
"""

import json
import random
import string
from pathlib import Path
from typing import Any

import peft
import tokenizers
import torch
import transformers
from option_mixes import as_text, run_alone
from safetensors.torch import load_file, save_file
from tiny_models import LLAMA, TRAINED, VOCAB, Settings, edit_json, load, logits_of
from transformers.integrations.finegrained_fp8 import Fp8Dequantize
from transformers.integrations.mxfp4 import convert_moe_packed_tensors

FULL, SLIDING, LINEAR = "full_attention", "sliding_attention", "linear_attention"
BASE: Settings = {**LLAMA, "vocab_size": VOCAB, "bos_token_id": 3, "eos_token_id": 1, "pad_token_id": 0}
EVEN: Settings = {key: value for key, value in BASE.items() if key != "head_dim"}
EXPERTS: Settings = {"intermediate_size": 11, "num_local_experts": 5, "num_experts_per_tok": 2}
GRANITE: Settings = {
    "embedding_multiplier": 3.0,
    "logits_scaling": 2.0,
    "residual_multiplier": 0.6,
    "attention_multiplier": 0.2,
}
QWEN3_5: Settings = {
    **BASE,
    "num_hidden_layers": 3,
    "head_dim": 16,
    "layer_types": [LINEAR, FULL, LINEAR],
    "linear_key_head_dim": 6,
    "linear_value_head_dim": 9,
    "linear_num_key_heads": 2,
    "linear_num_value_heads": 4,
}
GEMMA: Settings = {**BASE, "sliding_window": 21, "query_pre_attn_scalar": 7}
GEMMA4: Settings = {**BASE, "sliding_window": 21, "head_dim": 8, "global_head_dim": 16, "intermediate_size": 17}
GPT_OSS: Settings = {
    **BASE,
    **EXPERTS,
    "model_type": "gpt_oss",
    "sliding_window": 21,
    "swiglu_limit": 1.5,
    "rope_parameters": {"rope_type": "yarn", **TRAINED, "truncate": False},
}
MINISTRAL_ROPE: Settings = {"rope_type": "yarn", **TRAINED, "mscale": 1.0, "mscale_all_dim": 1.0}
LONG_ROPE: Settings = {"rope_type": "longrope", "short_factor": [1.0, 1.2, 1.5], "long_factor": [1.5, 4.0, 9.0]}
SIGHT: Settings = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2}


def wrapped(model_type: str, text: Settings, vision: Settings | None) -> Settings:
    return {"model_type": model_type, "text_config": text, "vision_config": vision}


MODELS: dict[str, Settings] = {
    "llama-dynamic": {
        **BASE,
        "max_position_embeddings": 128,
        "rope_parameters": {"rope_type": "dynamic", "rope_theta": 500.0, "factor": 3.0},
    },
    "mixtral": {**BASE, **EXPERTS, "model_type": "mixtral", "sliding_window": 37},
    "qwen3-moe": {**BASE, **EXPERTS, "model_type": "qwen3_moe", "moe_intermediate_size": 9, "mlp_only_layers": [0]},
    "qwen3.5": {**QWEN3_5, "model_type": "qwen3_5_text"},
    "qwen3.5-moe-wrapped": wrapped(
        "qwen3_5_moe",
        {
            **QWEN3_5,
            "model_type": "qwen3_5_moe_text",
            "num_experts": 5,
            "num_experts_per_tok": 2,
            "moe_intermediate_size": 7,
            "shared_expert_intermediate_size": 10,
        },
        {"depth": 1, "hidden_size": 8, "intermediate_size": 8, "num_heads": 2, "out_hidden_size": 24},
    ),
    "gemma2": {**GEMMA, "model_type": "gemma2", "attn_logit_softcapping": 2.0, "final_logit_softcapping": 5.0},
    "gemma3-wrapped": wrapped(
        "gemma3",
        {**GEMMA, "model_type": "gemma3_text", "layer_types": [SLIDING, FULL], "rope_local_base_freq": 300.0},
        {**SIGHT, "model_type": "siglip_vision_model"},
    ),
    "gemma4": {
        **GEMMA4,
        "model_type": "gemma4_text",
        "num_hidden_layers": 5,
        "layer_types": [SLIDING, SLIDING, FULL, SLIDING, FULL],
        "num_kv_shared_layers": 2,
        "use_double_wide_mlp": True,
        "vocab_size_per_layer_input": VOCAB,
        "hidden_size_per_layer_input": 6,
        "final_logit_softcapping": 9.0,
    },
    "gemma4-moe-wrapped": wrapped(
        "gemma4",
        {
            **GEMMA4,
            "model_type": "gemma4_text",
            "hidden_size_per_layer_input": 0,
            "attention_k_eq_v": True,
            "num_global_key_value_heads": 1,
            "enable_moe_block": True,
            "num_experts": 5,
            "top_k_experts": 2,
            "moe_intermediate_size": 7,
        },
        None,
    ),
    "gemma4-unified": {**GEMMA4, "model_type": "gemma4_unified_text"},
    "gpt-oss": GPT_OSS,
    "gpt-oss-mxfp4": {**GPT_OSS, "hidden_size": 64, "intermediate_size": 32, "head_dim": 4, "num_local_experts": 3},
    "phi3": {**BASE, "model_type": "phi3", "sliding_window": 37, "partial_rotary_factor": 0.5},
    "phi3-long": {**EVEN, "model_type": "phi3", "original_max_position_embeddings": 128, "rope_parameters": LONG_ROPE},
    "smollm3": {
        **BASE,
        "model_type": "smollm3",
        "no_rope_layer_interval": 2,
        "use_sliding_window": True,
        "sliding_window": 21,
    },
    "lfm2": {
        **BASE,
        "model_type": "lfm2",
        "num_hidden_layers": 3,
        "full_attn_idxs": [1],
        "conv_bias": True,
        "block_multiple_of": 10,
    },
    "ministral3-fp8-wrapped": wrapped(
        "mistral3",
        {**BASE, "model_type": "ministral3", "rope_parameters": {**MINISTRAL_ROPE, "llama_4_scaling_beta": 0.5}},
        {**SIGHT, "model_type": "pixtral", "head_dim": 4},
    ),
    "granite": {**BASE, **GRANITE, "model_type": "granite", "attention_bias": True, "mlp_bias": True},
    "granite-moe": {**BASE, **GRANITE, **EXPERTS, "model_type": "granitemoe", "tie_word_embeddings": True},
    "gpt-neox": {
        **{key: value for key, value in EVEN.items() if key != "num_key_value_heads"},
        "model_type": "gpt_neox",
        "num_attention_heads": 3,
        "rotary_pct": 0.5,
    },
    "olmo2": {**BASE, "model_type": "olmo2"},
}

ADAPTERS: dict[str, tuple[str, Settings]] = {
    "lora": ("llama", {"target_modules": ["q_proj", "v_proj", "down_proj"]}),
    "lora-everywhere": (
        "llama-bf16-tied",
        {
            "target_modules": ["k_proj", "o_proj", "up_proj", "embed_tokens", "lm_head"],
            "use_rslora": True,
            "rank_pattern": {"o_proj": 2},
            "alpha_pattern": {r"layers\.1\.mlp\.up_proj": 1},
        },
    ),
    "dora": (
        "gpt2",
        {
            "target_modules": ["c_attn", "c_fc"],
            "fan_in_fan_out": True,
            "use_dora": True,
            "bias": "lora_only",
            "modules_to_save": ["ln_f"],
        },
    ),
}


def write_checkpoint(folder: Path, settings: Settings) -> None:
    config = transformers.AutoConfig.for_model(**json.loads(json.dumps(settings)))
    is_wrapped = "text_config" in settings
    family: Any = transformers.AutoModelForImageTextToText if is_wrapped else transformers.AutoModelForCausalLM
    model = family.from_config(config)
    text_type = config.get_text_config().model_type
    has_offset_norms = text_type.startswith(("gemma2", "gemma3", "qwen3_5"))
    for name, values in model.state_dict().items():
        is_gain = values.ndim == 1 and name.endswith(("weight", "scale", "scalar")) and not has_offset_norms
        # Gemma 4 does not scale its scores, which would make attention too sharp to compare.
        is_sharp = text_type.startswith("gemma4") and "q_norm" in name
        values.normal_(0.4 if is_sharp else 1.0 if is_gain else 0.0, 0.3)
    model.to(torch.bfloat16).save_pretrained(folder)

    path = folder / "model.safetensors"
    tensors = {name: x for name, x in load_file(path).items() if "vis" not in name and "multi_modal" not in name}
    save_file(tensors, path, metadata={"format": "pt"})


def in_mxfp4(name: str, values: torch.Tensor) -> tuple[Settings, torch.Tensor] | None:
    if not name.endswith(("gate_up_proj", "down_proj")):
        return None
    experts, inputs, outputs = values.shape
    blocks = torch.randint(256, (experts, outputs, inputs // 32, 16), dtype=torch.uint8)
    scales = torch.randint(121, 124, blocks.shape[:3], dtype=torch.uint8)
    return {f"{name}_blocks": blocks, f"{name}_scales": scales}, convert_moe_packed_tensors(blocks, scales).float()


def in_fp8(name: str, values: torch.Tensor) -> tuple[Settings, torch.Tensor] | None:
    """Attention has a scale for each block of 8 by 12, and the feed-forward one for each matrix."""
    if not name.endswith("_proj.weight"):
        return None
    codes = (values.float() * 100).to(torch.float8_e4m3fn)
    scales = 0.005 + 0.01 * torch.rand((len(values) // 8, values.shape[1] // 12) if "attn" in name else ())
    dequantizer: Any = Fp8Dequantize
    return {name: codes, f"{name}_scale_inv": scales}, dequantizer(None)._dequantize_one(codes, scales, torch.float32)


def quantised(folder: Path) -> Any:
    """Gives the model with the values that transformers' own code makes of the stored ones."""
    convert = in_mxfp4 if "mxfp4" in folder.name else in_fp8
    path = folder / "model.safetensors"
    stored: dict[str, Any] = {}
    plain: dict[str, Any] = {}
    for name, values in load_file(path).items():
        parts, plain[name] = convert(name, values) or ({name: values.clone()}, values.clone())
        stored |= parts
    save_file({name: x.contiguous() for name, x in plain.items()}, path, metadata={"format": "pt"})
    model = load(folder)
    model.load_state_dict({name: x.clone() for name, x in model.state_dict().items()}, assign=True)
    path.unlink()
    save_file(stored, path, metadata={"format": "pt"})
    method = {"quant_method": "mxfp4"} if convert is in_mxfp4 else {"quant_method": "fp8", "weight_block_size": [8, 12]}
    edit_json(folder / "config.json", lambda config: config.update(quantization_config=method))
    return model


def write_tokenizer(folder: Path) -> None:
    letters = (string.ascii_letters + string.digits + " .,!?")[:VOCAB]
    words = tokenizers.Tokenizer(tokenizers.models.BPE({letter: i for i, letter in enumerate(letters)}, []))
    words.decoder = tokenizers.decoders.Fuse()
    (folder / "tokenizer.json").write_text(words.to_str())
    ids = run_alone(load(folder), words.encode("Once upon a time").ids, {"max_new_tokens": 20})[0]["ids"]
    (folder / "expected.txt").write_text(words.decode(ids) + "\n")


def cases_of(name: str, model: Any, rng: random.Random) -> list[Settings]:
    """The first prompt passes the length at which rope scales while it generates."""
    prompts = [[rng.randrange(4, VOCAB) for _ in range(length)] for length in (120, 7)]
    cases = []
    for beams in (1, 3):
        options = {"max_new_tokens": 24, "num_beams": beams, "no_repeat_ngram_size": 3, "eos_token_id": [1]}
        expected = [run_alone(model, prompt, options) for prompt in prompts]
        cases.append({"model": name, "options": as_text(options), "prompts": prompts, "expected": expected})
    return cases


def write_adapter(folder: Path, base: Path, settings: Settings) -> None:
    model = peft.get_peft_model(load(base), peft.LoraConfig(r=3, lora_alpha=5, **settings)).eval()
    for values in model.parameters():
        if values.requires_grad:
            values += 0.1 * torch.randn_like(values)
    model.save_pretrained(str(folder), save_embedding_layers=False)
    (folder / "README.md").unlink()
    edit_json(folder / "adapter_config.json", lambda config: config.update(base_model_name_or_path=base.name))
    save_file(logits_of(peft.PeftModel.from_pretrained(load(base), folder).eval()), folder / "expected.safetensors")


def write_all(root: Path, output: Path) -> None:
    cases = []
    for seed, (name, settings) in enumerate(MODELS.items()):
        torch.manual_seed(seed)
        folder = root / name
        write_checkpoint(folder, settings)
        model = quantised(folder) if "fp" in name else load(folder)
        cases += cases_of(name, model, random.Random(seed))
        save_file(logits_of(model), folder / "expected.safetensors")
    output.write_text("".join(json.dumps(case, separators=(",", ":")) + "\n" for case in cases))
    write_tokenizer(root / "olmo2")
    for seed, (name, (base, settings)) in enumerate(ADAPTERS.items()):
        torch.manual_seed(seed)
        write_adapter(root / name, root / base, settings)
