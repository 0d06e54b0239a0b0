"""Small tokenizers, trained on the spot, with the pipelines of families whose files the tests do not download."""

import itertools
import json
from functools import cache
from typing import Any

from sample_texts import make_texts
from tokenizers import Tokenizer, models, pre_tokenizers, trainers

Json = dict[str, Any]

QWEN_PATTERN = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
LLAMA3_PATTERN = QWEN_PATTERN.replace(r"|\p{N}|", r"|\p{N}{1,3}|")
BYTE_TOKENS = [f"<0x{byte:02X}>" for byte in range(256)]


def step(kind: str, **members: object) -> Json:
    return {"type": kind, **members}


def byte_level(*, add_prefix_space: bool = False, use_regex: bool = False) -> Json:
    return step("ByteLevel", add_prefix_space=add_prefix_space, trim_offsets=True, use_regex=use_regex)


def split(regex: str, behavior: str = "Isolated", *, invert: bool = False) -> Json:
    return step("Split", pattern={"Regex": regex}, behavior=behavior, invert=invert)


def metaspace(scheme: str, *, split: bool) -> Json:
    return step("Metaspace", replacement="▁", prepend_scheme=scheme, split=split)


def pre_sequence(*steps: Json) -> Json:
    return step("Sequence", pretokenizers=steps)


def norm_sequence(*steps: Json) -> Json:
    return step("Sequence", normalizers=steps)


def template(token: str, token_id: int, *, first: bool) -> Json:
    items = [{"SpecialToken": {"id": token, "type_id": 0}}, {"Sequence": {"id": "A", "type_id": 0}}]
    known = {token: {"id": token, "ids": [token_id], "tokens": [token]}}
    return step("TemplateProcessing", single=items if first else items[::-1], pair=[], special_tokens=known)


def train(model: Any, trainer: Any, pre_tokenizer: Any) -> Json:
    tokenizer = Tokenizer(model)
    tokenizer.pre_tokenizer = pre_tokenizer
    tokenizer.train_from_iterator(make_texts(1500, seed=1), trainer)
    trained: Json = json.loads(tokenizer.to_str())["model"]
    return trained


@cache
def byte_bpe() -> Json:
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(vocab_size=3000, initial_alphabet=alphabet, show_progress=False)
    return train(models.BPE(), trainer, pre_tokenizers.ByteLevel(add_prefix_space=False))


@cache
def character_bpe() -> Json:
    """Lacks most characters. As in Llama 2, every way to cut a token in two is a merge, so ranks are out of order."""
    reserved = ["<unk>", "<s>", "</s>", *BYTE_TOKENS]
    trainer = trainers.BpeTrainer(
        vocab_size=3000, limit_alphabet=300, max_token_length=16, special_tokens=reserved, show_progress=False
    )
    model = train(models.BPE(unk_token="<unk>"), trainer, pre_tokenizers.Metaspace(split=False))
    vocab = model["vocab"]
    cuts = ([token[:at], token[at:]] for token in vocab if token not in reserved for at in range(1, len(token)))
    return model | {"merges": [cut for cut in cuts if cut[0] in vocab and cut[1] in vocab]}


@cache
def unigram() -> Json:
    trainer = trainers.UnigramTrainer(
        vocab_size=9000, special_tokens=["<pad>", "</s>", "<unk>"], unk_token="<unk>", show_progress=False
    )
    return train(models.Unigram(), trainer, pre_tokenizers.Metaspace())


def file_of(model: Json, added: dict[str, str], **stages: Json) -> Json:
    """`added` maps the text of each added token to its flags, with spaces between them."""
    vocab = model["vocab"]
    ids = vocab if isinstance(vocab, dict) else {token: at for at, (token, _) in enumerate(vocab)}
    spare_ids = itertools.count(len(vocab))
    names = ["special", "normalized", "single_word", "lstrip", "rstrip"]
    entries = [
        {"id": ids[text] if text in ids else next(spare_ids), "content": text} | {n: n in flags.split() for n in names}
        for text, flags in added.items()
    ]
    return {"version": "1.0", "added_tokens": entries, "model": model, **stages}


def families() -> dict[str, Json]:
    llama_model = character_bpe() | {"byte_fallback": True, "fuse_unk": True}
    llama_specials = {"<unk>": "special", "<s>": "special", "</s>": "special"}
    llama_normalizer = norm_sequence(
        step("Prepend", prepend="▁"), step("Replace", pattern={"String": " "}, content="▁")
    )
    unmark = step("Replace", pattern={"String": "▁"}, content=" ")
    strip = step("Strip", content=" ", start=1, stop=0)
    llama_stages = {
        "post_processor": template("<s>", 1, first=True),
        "decoder": step("Sequence", decoders=[unmark, step("ByteFallback"), step("Fuse"), strip]),
    }
    # Without its last merges, the model has tokens that only ignore_merges can reach.
    llama3_model = byte_bpe() | {"ignore_merges": True, "merges": byte_bpe()["merges"][:1500]}
    llama3_start = template("<|begin_of_text|>", len(byte_bpe()["vocab"]), first=True)
    squeeze_spaces = step("Replace", pattern={"Regex": " {2,}"}, content="▁")
    return {
        "llama2": file_of(llama_model, llama_specials, normalizer=llama_normalizer, **llama_stages),
        "llama2_normalized_specials": file_of(
            llama_model,
            dict.fromkeys(llama_specials, "special normalized"),
            normalizer=llama_normalizer,
            **llama_stages,
        ),
        "mistral": file_of(
            llama_model,
            llama_specials | {"[INST]": "special", "[/INST]": "special"},
            pre_tokenizer=metaspace("first", split=False),
            **llama_stages,
        ),
        "llama3": file_of(
            llama3_model,
            {"<|begin_of_text|>": "special", "<|eot_id|>": "special"},
            pre_tokenizer=pre_sequence(split(LLAMA3_PATTERN), byte_level()),
            post_processor=step("Sequence", processors=[byte_level(), llama3_start]),
            decoder=byte_level(),
        ),
        "qwen": file_of(
            byte_bpe(),
            {"<|im_start|>": "special", "<|im_end|>": "special", "<think>": "", "</think>": ""},
            normalizer=step("NFC"),
            pre_tokenizer=pre_sequence(split(QWEN_PATTERN), byte_level()),
            post_processor=byte_level(),
            decoder=byte_level(),
        ),
        "pegasus": file_of(
            unigram(),
            {"<pad>": "special", "</s>": "special", "<unk>": "special", "<mask_1>": "special", "<n>": "normalized"},
            normalizer=norm_sequence(step("NFKC"), step("Strip", strip_left=False, strip_right=True), squeeze_spaces),
            pre_tokenizer=pre_sequence(step("WhitespaceSplit"), metaspace("always", split=True)),
            post_processor=template("</s>", 1, first=False),
            decoder=metaspace("always", split=True),
        ),
    }


def variations() -> dict[str, Json]:
    """The settings that no family uses."""
    flagged = {"<l>": "lstrip", "<r>": "rstrip special", "<lr>": "lstrip rstrip normalized", "keeper": "single_word"}
    flagged |= {"<l>x": "", "é é": "normalized", "\n\n": "", "ñ<": "special"}
    with_bytes = unigram()["vocab"][:2000] + [[token, 0.0] for token in BYTE_TOKENS]
    files = {
        "added_tokens": file_of(
            byte_bpe(),
            flagged,
            normalizer=step("NFD"),
            pre_tokenizer=byte_level(add_prefix_space=True, use_regex=True),
            post_processor=step("BertProcessing", cls=["a", 5], sep=["b", 6]),
            decoder=byte_level(),
        ),
        "unknowns_apart": file_of(character_bpe(), {}, normalizer=step("NFKD")),
        "unknowns_fused": file_of(
            character_bpe() | {"fuse_unk": True},
            {},
            normalizer=step("Strip", strip_left=True, strip_right=True),
            pre_tokenizer=pre_sequence(step("Digits", individual_digits=False), metaspace("never", split=True)),
            decoder=metaspace("never", split=True),
        ),
        "unigram_bytes": file_of(
            unigram() | {"vocab": with_bytes, "byte_fallback": True},
            {"</s>": "special"},
            pre_tokenizer=pre_sequence(step("WhitespaceSplit"), metaspace("first", split=True)),
            decoder=step("Sequence", decoders=[metaspace("first", split=True), step("ByteFallback")]),
        ),
    }
    behaviors = ["Removed", "Isolated", "MergedWithPrevious", "MergedWithNext", "Contiguous"]
    for behavior, invert in itertools.product(behaviors, [False, True]):
        steps = pre_sequence(split(r"[\s=]|e$|(?=n)", behavior, invert=invert), byte_level(add_prefix_space=True))
        files[f"split_{behavior}_{invert}"] = file_of(byte_bpe(), {}, pre_tokenizer=steps, decoder=byte_level())
    return files
