"""Folders with a small tokenizer and its settings: one for each class, and for each key that counts."""

import small_tokenizers
from small_tokenizers import Json, byte_level, file_of, metaspace

# Texts that some folders make a token of, and others must not.
MARKERS = ["<plan>", "<new>", "<img>", "<old>", "<extra_id_0>", "<extra_id_7>", "<unk_5>", "<|endoftext|>", "<mask>"]

KEPT_STAGES = {"pegasus": ["normalizer", "pre_tokenizer"]}

TEMPLATE = (
    "{{ bos_token }}{{ tools | tojson }}{% for message in messages %}[{{ message.role }}]\n"
    "{{ message.content | trim }}{{ eos_token }}\n{% endfor %}{{ '<think>' if add_generation_prompt }}"
)


def folder(file: Json, model_type: str, tokenizer_class: str | None = None, **config: object) -> Json:
    declared = {"tokenizer_class": tokenizer_class} if tokenizer_class else {}
    return {
        "tokenizer.json": file,
        "config.json": {"model_type": model_type},
        "tokenizer_config.json": declared | config,
    }


def decoder_of(file: Json, *more: Json, gap: int = 0) -> Json:
    """The file's added tokens as tokenizer_config.json lists them, and after them `more`."""
    listed = {token["id"]: {key: token[key] for key in token.keys() - {"id"}} for token in file["added_tokens"]}
    first = max(len(file["model"]["vocab"]), max(listed) + 1) + gap
    return {str(token_id): token for token_id, token in (listed | dict(enumerate(more, first))).items()}


def with_large_vocabulary(file: Json) -> Json:
    vocab = file["model"]["vocab"]
    padded = vocab | {f"unused{token_id}": token_id for token_id in range(len(vocab), 100_001)}
    return file_of(
        file["model"] | {"vocab": padded}, {"<s>": "special"}, pre_tokenizer=file["pre_tokenizer"], decoder=byte_level()
    )


def folders() -> dict[str, Json]:
    families = small_tokenizers.families()
    llama2, llama3, qwen = families["llama2"], families["llama3"], families["qwen"]
    stages = {"pre_tokenizer": byte_level(use_regex=True), "decoder": byte_level()}
    gpt2 = file_of(small_tokenizers.byte_bpe(), {"<old>": "", "<|end|>": "special"}, **stages)
    marked = metaspace("always", split=True)
    t5 = file_of(small_tokenizers.unigram(), {"</s>": "special"}, pre_tokenizer=marked, decoder=marked)

    new: list[Json] = [{"content": "<plan>"}, {"content": "<new>", "special": True, "lstrip": True}, {"content": "the"}]
    qwen_decoder = decoder_of(qwen, *new)
    first_added = str(qwen["added_tokens"][0]["id"])
    older_map = {"eos_token": {"content": "<new>", "rstrip": True}, "additional_special_tokens": ["<img>"]}
    older_files = {
        "special_tokens_map.json": older_map,
        "added_tokens.json": {"<plan>": len(gpt2["model"]["vocab"]) + 2},
    }
    chat = {"chat_template": TEMPLATE}
    return {
        "llama2": folder(llama2, "llama", "LlamaTokenizer", legacy=False, **chat),
        "llama2_legacy": folder(llama2, "llama", "LlamaTokenizerFast", legacy=True, **chat),
        "llama2_without_prefix": folder(llama2, "llama", "LlamaTokenizer", add_prefix_space=False),
        "llama2_normalized": folder(families["llama2_normalized_specials"], "llama", "LlamaTokenizer"),
        "llama2_with_idle_keys": folder(llama2, "llama", "LlamaTokenizer", add_bos_token=False, add_eos_token=True),
        "llama2_without_class": folder(llama2, "llama"),
        "llama2_class_in_config": folder(llama2, "llama")
        | {"config.json": {"model_type": "llama", "tokenizer_class": "LlamaTokenizer"}},
        "mistral": folder(llama2, "mistral", "LlamaTokenizer", legacy=False, eos_token="</s>", **chat),
        "mistral_mended": folder(with_large_vocabulary(llama3), "mistral", fix_mistral_regex=True),
        "llama3": folder(llama3, "llama", "PreTrainedTokenizerFast", added_tokens_decoder=decoder_of(llama3, *new)),
        "llama3_with_wrong_class": folder(llama3, "llama", "LlamaTokenizerFast", add_prefix_space=True, **chat),
        "llama3_with_a_gap": folder(llama3, "llama", added_tokens_decoder=decoder_of(llama3, *new, gap=5)),
        "qwen2": folder(qwen, "qwen2", "LlamaTokenizerFast", eos_token="<|im_end|>", pad_token="<think>", **chat),
        "qwen3": folder(qwen, "qwen3", added_tokens_decoder=qwen_decoder, additional_special_tokens=["<plan>"], **chat),
        "qwen3_renamed": folder(qwen, "qwen3", added_tokens_decoder=qwen_decoder | {first_added: {"content": "<img>"}}),
        "qwen3_with_prefix": folder(qwen, "qwen3", "Qwen2Tokenizer", add_prefix_space=True, unk_token=None),
        "qwen3_sanitized": folder(qwen, "qwen3", sanitize_control_tokens=True, **chat),
        "qwen3_listed": folder(qwen, "qwen3", chat_control_tokens=["</think>"], **chat),
        "gpt2": folder(gpt2, "gpt2", **chat),
        "gpt2_with_prefix": folder(gpt2, "llama", "GPT2Tokenizer", add_prefix_space=True, pad_token="<old>"),
        "gpt2_split": folder(gpt2, "gpt2", split_special_tokens=True),
        "gpt2_named": folder(gpt2, "gpt2", image_token="<img>", extra_special_tokens={"plan": "<plan>"}),
        "gpt2_extra": folder(gpt2, "gpt2", extra_special_tokens=["<img>"], additional_special_tokens=["<plan>"]),
        "gpt2_older_files": folder(gpt2, "gpt2", eos_token="<|end|>") | older_files,
        "gpt2_older_files_idle": folder(gpt2, "gpt2", added_tokens_decoder=decoder_of(gpt2)) | older_files,
        "gpt2_both_lists": folder(gpt2, "gpt2", additional_special_tokens=["<plan>"])
        | {"special_tokens_map.json": {"extra_special_tokens": ["<img>"]}},
        "bart": folder(gpt2, "bart"),
        "bart_with_prefix": folder(gpt2, "bart", "BartTokenizer", add_prefix_space=True, sep_token="<|end|>"),
        "t5": folder(t5, "t5"),
        "t5_with_few_extra_ids": folder(t5, "t5", "T5TokenizerFast", extra_ids=3, eos_token="<new>"),
        "pegasus": folder(families["pegasus"], "pegasus", offset=9),
    }
