"""A checkpoint whose every answer is known. Once released, this file is never edited: see docs/compatibility.md.

It is a Llama whose layers add nothing, so a token's scores depend only on the token before it. That token's follower
has the probability 0.5, and "x", "y" and "z" have 0.25, 0.15 and 0.1. The model counts from any digit to 9, and ends.
After most other tokens comes "a". A character's id is its ASCII code.

As a program, it runs its arguments as a command, and adds three folders to them: the model with a tokenizer that adds a
start token, its adapter, and the model with settings that ban "a".
"""

import array
import itertools
import json
import math
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

SPECIAL = ["<pad>", "</s>", "<s>", "<think>", "</think>", "<tool_call>", "</tool_call>"]
PIECES = [*SPECIAL, *map(chr, range(len(SPECIAL), 128))]
END, START = 1, 2
SIZE = len(PIECES)
CHAINS = [
    [*"0123456789", "</s>"],
    ["!", "<think>", *"ABC", "</think>", "8"],
    ["?", "<tool_call>"],
    ["</tool_call>", "<tool_call>"],
]
FOLLOWERS = {before: after for chain in CHAINS for before, after in itertools.pairwise(chain)}
PROBABILITIES = [0.5, 0.25, 0.15, 0.1]
LOGPROBS = [math.log(each) for each in PROBABILITIES]

# Without tools or the variable `cue`, the prompt is the messages' contents, with nothing between them.
TEMPLATE = (
    "{% for tool in tools or [] %}{{ tool.function.description }}<tool_call>{}</tool_call>{% endfor %}"
    "{% for message in messages %}{{ message.content or '' }}{% endfor %}"
    "{% if add_generation_prompt %}{{ cue }}{% endif %}"
)
# The model counts on from the number of messages, the system's included.
COUNT_MESSAGES = "{% for message in messages %}{{ message.content }}{% endfor %}{{ messages | length }}"

# The final norm's output, which bf16 cannot hold.
HIDDEN = 1.003


def ids(text: str) -> list[int]:
    return list(text.encode())


def user(text: object) -> list[dict[str, object]]:
    return [{"role": "user", "content": text}]


def logits_after(piece: str) -> list[float]:
    """The tokens that are all but impossible have an order too, so that there is no tie under a grammar."""
    logits = [-4 if each.isspace() else i / 32 for i, each in enumerate(PIECES)]
    for each, logprob in zip([FOLLOWERS.get(piece, "a"), *"xyz"], LOGPROBS, strict=True):
        logits[PIECES.index(each)] = 30 + logprob
    return logits


def write_tensors(path: Path, tensors: dict[str, Any]) -> None:
    """A tensor is a list of numbers, or of rows."""
    header, data = {}, b""
    for name, values in tensors.items():
        is_matrix = isinstance(values[0], list)
        shape = [len(values), len(values[0])] if is_matrix else [len(values)]
        raw = array.array("f", itertools.chain(*values) if is_matrix else values).tobytes()
        header[name] = {"dtype": "F32", "shape": shape, "data_offsets": [len(data), len(data) + len(raw)]}
        data += raw
    text = json.dumps(header).encode()
    text += b" " * (-len(text) % 8)
    path.write_bytes(len(text).to_bytes(8, "little") + text + data)


def write_model(
    folder: Path,
    *,
    template: str = TEMPLATE,
    adds_start: bool = False,
    positions: int = 4096,
    settings: dict[str, Any] | None = None,
) -> Path:
    """`settings` go into generation_config.json."""
    folder.mkdir(parents=True)
    inner = 32
    columns = [logits_after(piece) for piece in PIECES]
    tensors: dict[str, Any] = {
        "model.embed_tokens.weight": [[2 * (i == j) for j in range(SIZE)] for i in range(SIZE)],
        "model.norm.weight": [HIDDEN / math.sqrt(SIZE)] * SIZE,
        "lm_head.weight": [[column[i] / HIDDEN for column in columns] for i in range(SIZE)],
    }
    for layer in ("model.layers.0", "model.layers.1"):
        for name in ("input_layernorm", "post_attention_layernorm"):
            tensors[f"{layer}.{name}.weight"] = [1] * SIZE
        for name in ("self_attn.q", "self_attn.k", "self_attn.v", "mlp.gate", "mlp.up"):
            tensors[f"{layer}.{name}_proj.weight"] = [[0] * SIZE] * inner
        for name in ("self_attn.o", "mlp.down"):
            tensors[f"{layer}.{name}_proj.weight"] = [[0] * inner] * SIZE
    write_tensors(folder / "model.safetensors", tensors)

    tokens = {"pad_token_id": 0, "eos_token_id": END, "bos_token_id": START}
    config = {"model_type": "llama", "vocab_size": SIZE, "hidden_size": SIZE, "intermediate_size": inner}
    config |= {"num_hidden_layers": 2, "num_attention_heads": 1, "num_key_value_heads": 1, "head_dim": inner}
    config |= {"max_position_embeddings": positions, "rms_norm_eps": 1e-12, "tie_word_embeddings": False}
    tokenizer: dict[str, Any] = {
        "added_tokens": [{"id": i, "content": piece, "special": True} for i, piece in enumerate(SPECIAL)],
        "model": {"type": "BPE", "vocab": {piece: i for i, piece in enumerate(PIECES)}, "merges": []},
        "decoder": {"type": "Fuse"},
    }
    if adds_start:
        tokenizer["post_processor"] = {
            "type": "TemplateProcessing",
            "single": [{"SpecialToken": {"id": "<s>", "type_id": 0}}, {"Sequence": {"id": "A", "type_id": 0}}],
            "special_tokens": {"<s>": {"id": "<s>", "ids": [START], "tokens": ["<s>"]}},
        }
    (folder / "config.json").write_text(json.dumps(config | tokens))
    (folder / "generation_config.json").write_text(json.dumps(tokens | (settings or {})))
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
    (folder / "chat_template.jinja").write_text(template)
    return folder


def write_adapter(folder: Path) -> Path:
    """A LoRA that makes "z" 11 times as likely. It then has 0.55, and the follower 0.25."""
    folder.mkdir()
    config = {"peft_type": "LORA", "r": 1, "lora_alpha": 1, "target_modules": ["lm_head"]}
    (folder / "adapter_config.json").write_text(json.dumps(config))
    tensors = {
        "base_model.model.lm_head.lora_A.weight": [[1 / HIDDEN] * SIZE],
        "base_model.model.lm_head.lora_B.weight": [[math.log(11) * (piece == "z")] for piece in PIECES],
    }
    write_tensors(folder / "adapter_model.safetensors", tensors)
    return folder


def write_hub_cache(folder: Path) -> dict[str, str]:
    """Gives the environment in which the Hub is never asked, and the cache has the model `tests/counting`.

    Its revision `main` is the usual model. The settings of its revision `short` allow one new token.
    """
    repository = folder / "models--tests--counting"
    (repository / "refs").mkdir(parents=True)
    for revision, commit, settings in [("main", "a" * 40, {}), ("short", "b" * 40, {"max_new_tokens": 1})]:
        write_model(repository / "snapshots" / commit, settings=settings)
        (repository / "refs" / revision).write_text(commit)
    return {"HF_HUB_CACHE": str(folder), "HF_HUB_OFFLINE": "1"}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        model = write_model(Path(name, "model"), adds_start=True)
        banning = write_model(Path(name, "banning"), settings={"suppress_tokens": ids("a")})
        command: list[str | Path] = [*sys.argv[1:], model, write_adapter(Path(name, "adapter")), banning]
        sys.exit(subprocess.run(command, env=os.environ | {"HF_HUB_OFFLINE": "1"}).returncode)
