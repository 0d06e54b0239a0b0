"""A published tokenizer in a form that every engine reads alike: as a tokenizer.json, and as the bytes of each id."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

END = "<|end of benchmark|>"


@dataclass
class Vocabulary:
    json: str
    tokens: list[bytes]  # Empty for special tokens. The last one ends the text.
    tokenizer: Any

    def encode(self, text: str) -> list[int]:
        ids: list[int] = self.tokenizer.encode(text, add_special_tokens=False).ids
        assert b"".join(self.tokens[token] for token in ids) == text.encode(), text
        return ids


def byte_level_tokens(names: list[str]) -> list[bytes]:
    printable = [*range(33, 127), *range(161, 173), *range(174, 256)]
    hidden = [byte for byte in range(256) if byte not in printable]
    bytes_of = {chr(byte): byte for byte in printable} | {chr(256 + i): byte for i, byte in enumerate(hidden)}
    return [bytes(bytes_of.get(letter, 0) for letter in name) for name in names]


def make_lossless(config: Any) -> list[bytes]:
    """Gives a Unigram tokenizer byte fallback and no normaliser, so that it can write any text."""
    pieces = [name.replace("▁", " ").encode() for name, _ in config["model"]["vocab"]]
    config["model"]["vocab"] += [[f"<0x{byte:02X}>", -100.0] for byte in range(256)]
    config["model"]["byte_fallback"] = True
    config["normalizer"] = {"type": "Replace", "pattern": {"String": " "}, "content": "▁"}
    config["pre_tokenizer"] = config["post_processor"] = None
    spaces = {"type": "Replace", "pattern": {"String": "▁"}, "content": " "}
    config["decoder"] = {"type": "Sequence", "decoders": [spaces, {"type": "ByteFallback"}, {"type": "Fuse"}]}
    return pieces + [bytes([byte]) for byte in range(256)]


def load(model: str) -> Vocabulary:
    config = json.loads(Path(hf_hub_download(model, "tokenizer.json")).read_text(encoding="utf-8"))
    if config["model"].get("type") == "Unigram" or isinstance(config["model"]["vocab"], list):
        tokens = make_lossless(config)
    else:
        tokens = byte_level_tokens(sorted(config["model"]["vocab"], key=config["model"]["vocab"].get))
    config["added_tokens"].append(config["added_tokens"][0] | {"id": len(tokens), "content": END})
    tokens.append(b"")
    for special in config["added_tokens"]:
        tokens[special["id"]] = b""
    text = json.dumps(config)
    return Vocabulary(text, tokens, Tokenizer.from_str(text))
