"""Compares gradus with other libraries, through the program text_probe: a folder with transformers' AutoTokenizer, and
a lone file with `tokenizers` or `tiktoken`."""

import argparse
import base64
import contextlib
import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import checkpoints
import huggingface_hub
import small_tokenizers
import tiktoken
from sample_texts import make_texts
from small_tokenizers import Json
from tokenizers import Tokenizer, models
from transformers import AutoTokenizer

GPT2 = "openai-community/gpt2"
FLAN_T5 = "google/flan-t5-small"
SMOLLM2 = "HuggingFaceTB/SmolLM2-135M-Instruct"
PUBLISHED = [GPT2, "google-t5/t5-small", FLAN_T5, "facebook/bart-large-cnn", SMOLLM2]
SKIPPED = 77

# Inputs on which other tokenizers have gone wrong.
AWKWARD = ["", "Hi", " Hi", "</s>Hi", "if a:\n    b", "x = a ? b : ' c' ...", "a\U00040001b", "-------", "\uac00\u11a7"]
AWKWARD += ["Answer: ", "<s>user", "a<plan>b"]


def agrees(name: str, command: Sequence[str | Path], requests: Sequence[object], expected: Sequence[Json]) -> bool:
    lines = "".join(json.dumps(request) + "\n" for request in requests)
    output = subprocess.run(command, input=lines.encode(), stdout=subprocess.PIPE, check=True).stdout
    cases = zip(requests, expected, map(json.loads, output.splitlines()), strict=True)
    wrong = [(request, wanted, got) for request, wanted, got in cases if wanted != got]
    print(f"{name}: {len(wrong)} of {len(requests)} answers differ")
    for request, wanted, got in sorted(wrong, key=lambda case: len(str(case[0])))[:3]:
        print(f"  for      {request!a:.500}\n  expected {wanted!a:.500}\n  got      {got!a:.500}")
    return not wrong


def with_noise(encoded: list[list[int]], known_ids: Sequence[int]) -> list[list[int]]:
    """Adds what a model might produce: texts cut mid-character, and ids at random."""
    rng = random.Random(2)
    cut = [ids[rng.randint(0, len(ids)) :][: rng.randint(1, 9)] for ids in encoded[::10]]
    return encoded + cut + [rng.choices(known_ids, k=rng.randint(1, 9)) for _ in cut]


def plain_reference(file: Json) -> Tokenizer:
    """Reads special-token text as plain text. Its Unigram would still find `</s>` as a piece, so those are renamed."""
    special = {token["content"] for token in file["added_tokens"] if token["special"]}

    def hidden(token: str) -> str:
        return f"\U0010ffff{token}" if token in special else token

    model = file["model"]
    if isinstance(model["vocab"], list):
        renamed = [[hidden(token), score] for token, score in model["vocab"]]
        added = [token | {"content": hidden(token["content"])} for token in file["added_tokens"]]
        file = file | {"model": model | {"vocab": renamed}, "added_tokens": added}
    reference = Tokenizer.from_str(json.dumps(file))
    reference.encode_special_tokens = True
    return reference


def matches_tokenizers(probe: Path, name: str, path: Path, count: int, run_length: int) -> bool:
    reference = Tokenizer.from_file(str(path))
    file = json.loads(path.read_bytes())
    texts = make_texts(count, [token["content"] for token in file["added_tokens"]])
    texts += AWKWARD + [character * run_length for character in "\n a="]
    encoded = [encoding.ids for encoding in reference.encode_batch_fast(texts)]
    plain = [encoding.ids for encoding in plain_reference(file).encode_batch_fast(texts, add_special_tokens=False)]
    expected: list[Json] = [{"ids": a, "plain_ids": b} for a, b in zip(encoded, plain, strict=True)]

    id_lists = with_noise(encoded, range(reference.get_vocab_size() + 20))
    kept = reference.decode_batch(id_lists, skip_special_tokens=False)
    # Its skip_special_tokens misses those that its normalizer changes, so they are taken out here.
    special_ids = {token["id"] for token in file["added_tokens"] if token["special"]}
    skipped = reference.decode_batch([[token for token in ids if token not in special_ids] for ids in id_lists])
    expected += [{"text": a, "streamed": a, "plain_text": b} for a, b in zip(kept, skipped, strict=True)]
    return agrees(name, [probe, path], [*texts, *id_lists], expected)


def auto_tokenizer(folder: Path, kept_stages: Sequence[str] = ()) -> Any:
    """`kept_stages` are those that gradus takes from the file on purpose. docs/tokenizers.md gives the reasons."""
    reference = AutoTokenizer.from_pretrained(folder, clean_up_tokenization_spaces=False, model_max_length=10**9)
    for stage in kept_stages:
        setattr(reference.backend_tokenizer, stage, getattr(Tokenizer.from_file(str(folder / "tokenizer.json")), stage))
    return reference


def matches_transformers(probe: Path, name: str, folder: Path, reference: Any, count: int, run_length: int) -> bool:
    file = json.loads(reference.backend_tokenizer.to_str())
    markers = [token["content"] for token in file["added_tokens"]]
    texts = make_texts(count, markers + checkpoints.MARKERS)
    texts += AWKWARD + [" a ".join(markers), *(character * run_length for character in "\n a=")]
    encoded = reference(texts)["input_ids"]
    hiding = plain_reference(file)
    if file["model"]["type"] == "Unigram":  # A class gives its model the scores as Python reads them, to the last bit.
        model = json.loads((folder / "tokenizer.json").read_bytes())["model"]
        pieces = [(str(hiding.id_to_token(at)), score) for at, (_, score) in enumerate(model["vocab"])]
        hiding.model = models.Unigram(pieces, model["unk_id"])
    plain = [encoding.ids for encoding in hiding.encode_batch_fast(texts, add_special_tokens=False)]
    expected: list[Json] = [{"ids": a, "plain_ids": b} for a, b in zip(encoded, plain, strict=True)]

    id_lists = with_noise(encoded, range(len(reference) + 20))
    for ids in id_lists:
        text = reference.decode(ids)
        expected.append({"text": text, "streamed": text, "plain_text": reference.decode(ids, skip_special_tokens=True)})
    return agrees(name, [probe, folder], [*texts, *id_lists], expected)


def matches_chats(probe: Path, name: str, folder: Path, reference: Any, count: int) -> bool:
    markers = [token for token in reference.get_added_vocab() if not token.isspace()]
    texts = iter(make_texts(4 * count, markers, seed=3))
    requests, expected = [], []
    for at in range(count):
        messages = [{"role": role, "content": next(texts)} for role in ["system", "user", "assistant"]]
        variables = {"tools": [{"name": "f", "description": next(texts)}]}
        continues, plain = at % 3 == 0, at % 2 == 0
        requests.append({"messages": messages, "variables": variables, "continues": continues, "plain": plain})
        ending = {"continue_final_message" if continues else "add_generation_prompt": True}
        ids = reference.apply_chat_template(messages, sanitize_control_tokens=plain or None, **ending, **variables)
        expected.append({"ids": ids["input_ids"]})
    return agrees(f"{name}, chats", [probe, folder], requests, expected)


def check_folder(
    probe: Path, name: str, folder: Path, kept_stages: Sequence[str], count: int, run_length: int
) -> Iterator[bool]:
    reference = auto_tokenizer(folder, kept_stages)
    yield matches_transformers(probe, name, folder, reference, count, run_length)
    if reference.chat_template:
        yield matches_chats(probe, name, folder, reference, 120)


def ranks_of(model: Json) -> dict[bytes, int]:
    """The tokens of a byte-level BPE as raw bytes, ranked by id."""
    visible = [*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100)]
    hidden = [byte for byte in range(256) if byte not in visible]
    byte_of = {chr(byte): byte for byte in visible} | {chr(0x100 + at): byte for at, byte in enumerate(hidden)}
    tokens = {token: rank for token, rank in model["vocab"].items() if token != "<|endoftext|>"}
    return {bytes(byte_of[letter] for letter in token): rank for token, rank in tokens.items()}


def write_ranks(path: Path, ranks: dict[bytes, int]) -> None:
    path.write_bytes(b"".join(b"%s %d\n" % (base64.b64encode(token), rank) for token, rank in ranks.items()))


def matches_tiktoken(
    name: str, command: Sequence[str | Path], reference: tiktoken.Encoding, count: int, *, nfc: bool = False
) -> bool:
    special_ids = {reference.encode_single_token(token) for token in reference.special_tokens_set}
    texts = make_texts(count, sorted(reference.special_tokens_set))
    inputs = [unicodedata.normalize("NFC", text) for text in texts] if nfc else texts
    encoded = [reference.encode(text, allowed_special="all") for text in inputs]
    expected: list[Json] = [
        {"ids": ids, "plain_ids": reference.encode_ordinary(text)} for ids, text in zip(encoded, inputs, strict=True)
    ]

    id_lists = with_noise(encoded, range(reference.n_vocab))
    for ids in id_lists:
        text = reference.decode(ids)
        plain_text = reference.decode([token for token in ids if token not in special_ids])
        expected.append({"text": text, "streamed": text, "plain_text": plain_text})
    return agrees(name, command, [*texts, *id_lists], expected)


def check_rank_files(probe: Path, folder: Path, ranks: dict[bytes, int], count: int) -> Iterator[bool]:
    path = folder / "qwen.tiktoken"
    write_ranks(path, ranks)
    names = ["<|endoftext|>", "<|im_start|>", "<|im_end|>", *(f"<|extra_{extra}|>" for extra in range(205))]
    special = {name: len(ranks) + at for at, name in enumerate(names)}

    def reference(pattern: str) -> tiktoken.Encoding:
        return tiktoken.Encoding("test", pat_str=pattern, mergeable_ranks=ranks, special_tokens=special)

    yield matches_tiktoken("qwen.tiktoken", [probe, folder], reference(small_tokenizers.QWEN_PATTERN), count, nfc=True)
    # Possessive repeats and `$`, as in OpenAI's patterns, and text that no branch matches.
    pattern = r"'(?i:[sdmt]|ll|ve|re)| ?\p{L}++|\p{N}{1,3}+| ?[^\s\p{L}\p{N}=]++|\s++$|\s+(?!\S)|\s"
    yield matches_tiktoken("tiktoken::load", [probe, path, json.dumps(special), pattern], reference(pattern), count)


def check_trained(probe: Path, folder: Path, count: int) -> Iterator[bool]:
    yield from check_rank_files(probe, folder, ranks_of(small_tokenizers.byte_bpe()), count)
    for files, share in [(small_tokenizers.families(), count), (small_tokenizers.variations(), count // 4)]:
        for name, file in files.items():
            path = folder / f"{name}.json"
            path.write_text(json.dumps(file))
            yield matches_tokenizers(probe, name, path, share, 1000)


def check_configured(probe: Path, folder: Path, count: int) -> Iterator[bool]:
    for name, files in checkpoints.folders().items():
        (folder / name).mkdir()
        for file_name, content in files.items():
            (folder / name / file_name).write_text(json.dumps(content))
        yield from check_folder(probe, name, folder / name, checkpoints.KEPT_STAGES.get(name, []), count // 25, 100)


def download(repository: str) -> Path:
    names = ["config.json", "tokenizer.json", "tokenizer_config.json", "special_tokens_map.json", "added_tokens.json"]
    try:
        folder = Path(huggingface_hub.hf_hub_download(repository, "tokenizer.json")).parent
        for name in names:
            with contextlib.suppress(huggingface_hub.errors.EntryNotFoundError):
                huggingface_hub.hf_hub_download(repository, name, revision=folder.name)
        return folder
    except OSError as error:
        print(f"{'FAILED' if os.environ.get('CI') else 'SKIPPED'}: cannot download {repository}: {error}")
        sys.exit(1 if os.environ.get("CI") else SKIPPED)


def with_new_token(source: Path, folder: Path, token_id: int, content: str) -> Path:
    config = json.loads((source / "tokenizer_config.json").read_bytes())
    config["added_tokens_decoder"][token_id] = {"content": content}
    (folder / "tokenizer_config.json").write_text(json.dumps(config))
    shutil.copy(source / "tokenizer.json", folder)
    return folder


def check_published(probe: Path, folder: Path, count: int) -> Iterator[bool]:
    paths = {repository: download(repository) for repository in PUBLISHED}
    for repository, path in paths.items():
        kept_stages = ["pre_tokenizer"] if repository == SMOLLM2 else []
        yield from check_folder(probe, repository, path, kept_stages, count, 10**6 if repository == GPT2 else 10**4)
    yield matches_tokenizers(probe, "Flan-T5's file alone", paths[FLAN_T5] / "tokenizer.json", count // 4, 10**4)

    answer = {"ids": [11801, 10, 1], "plain_ids": [11801, 10]}
    yield agrees("no stray word mark", [probe, paths[FLAN_T5]], ["Answer: "], [answer])
    planned = with_new_token(paths[SMOLLM2], Path(tempfile.mkdtemp(dir=folder)), 49152, "<plan>")
    plan = {"ids": [81, 49152, 82], "plain_ids": [81, 49152, 82]}
    yield agrees("a token of the config alone", [probe, planned], ["a<plan>b"], [plan])

    model = json.loads((paths[GPT2] / "tokenizer.json").read_bytes())["model"]
    yield from check_rank_files(probe, folder, ranks_of(model), count)


def main() -> int:
    checks = {"trained": check_trained, "configured": check_configured, "published": check_published}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("probe", type=Path)
    parser.add_argument("group", choices=checks)
    parser.add_argument("--texts", type=int, default=10_000, help="how many texts each tokenizer gets")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        results = list(checks[arguments.group](arguments.probe, Path(folder), arguments.texts))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
