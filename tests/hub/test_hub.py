"""hub::resolve against a mock Hub, and beside the real huggingface_hub. HUB_RESOLVE names the program under test."""

import fcntl
import hashlib
import json
import os
import pty
import random
import resource
import shutil
import signal
import ssl
import subprocess
import sys
import tempfile
import threading
import time
import unittest
from dataclasses import replace
from pathlib import Path

from mock_hub import NAME, Hub, Reply, Server, etag_of

PROGRAM = os.environ["HUB_RESOLVE"]
WEIGHTS = random.Random(1).randbytes(1_500_000)
WEIGHTS_ETAG = etag_of("model.safetensors", WEIGHTS)
SMALL = {"config.json": b'{"model_type": "gpt2"}', "tokenizer.json": b'{"model": {}}', "chat_template.jinja": b""}
FILES = SMALL | {"model.safetensors": WEIGHTS}


def files_in(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def index_of(*shards):
    return json.dumps({"weight_map": {f"tensor{i}": shard for i, shard in enumerate(shards)}}).encode()


def first(count, fault):
    """A fault that strikes only the first `count` requests."""
    remaining = iter(range(count))
    return lambda request, reply: fault(request, reply) if next(remaining, None) is not None else None


def cut_after(size, stall=None):
    return lambda request, reply: replace(reply, cut_after=size, stall=stall)


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


class Case(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.home = Path(scratch.name)
        self.cache = self.home / ".cache/huggingface/hub"
        self.repository = self.cache / "models--acme--tiny"
        self.partial = self.repository / f"blobs/{WEIGHTS_ETAG}.incomplete"
        self.hub = Hub()
        self.addCleanup(self.hub.close)
        self.commit = self.hub.publish(FILES | {"README.md": b"unread", "pytorch_model.bin": b"unread"})
        self.environment = {name: value for name, value in os.environ.items() if "SAN_" in name or "LD_" in name}
        self.environment |= {"HOME": str(self.home), "HF_ENDPOINT": self.hub.front.url + "/"}

    def start(self, *flags, name=NAME, process=None, **variables):
        process = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | (process or {})
        child = subprocess.Popen([PROGRAM, name, *flags], env=self.environment | variables, cwd=self.home, **process)
        self.addCleanup(child.kill)
        return child

    def finish(self, child):
        output, self.errors = child.communicate(timeout=60)
        self.assertEqual(child.returncode, 0, self.errors)
        if "--bar" not in child.args:
            self.assertEqual(self.errors, "")
        self.lines = [json.loads(line) for line in output.splitlines()]
        return self.lines[-1]

    def resolve(self, *flags, **keywords):
        outcome = self.finish(self.start(*flags, **keywords))
        self.assertIn("folder", outcome)
        return Path(outcome["folder"])

    def check_gives(self, files, *flags, **keywords):
        self.assertEqual(files_in(self.resolve(*flags, **keywords)), files)

    def check_fails(self, code, part, *flags, **keywords):
        outcome = self.finish(self.start(*flags, **keywords))
        self.assertEqual(outcome.get("code"), code, outcome)
        self.assertIn(part, outcome["message"])
        self.assertNotIn("secret", outcome["message"])

    def ranges(self):
        return [request.headers.get("range") for request in self.hub.storage.requests]

    def gate(self):
        event = threading.Event()
        self.addCleanup(event.set)
        return event

    def leave_partial(self, content):
        self.partial.parent.mkdir(parents=True)
        self.partial.write_bytes(content)


class Names(Case):
    def test_a_folder_is_given_as_it_is(self):
        (self.home / NAME).mkdir(parents=True)
        self.assertEqual(self.resolve(), Path(NAME))
        self.assertEqual(self.hub.front.requests, [])

    def test_a_mistyped_folder_is_named_without_a_request(self):
        for name in ["./tiny", "/no/such", "a/b/c", "../tiny", "tiny//x", "my model", "a--b", "a/b?x=1", "a/%2e", "é"]:
            self.check_fails("not_found", f"{name}: no such folder", name=name)
        (self.home / "model.safetensors").touch()
        self.check_fails("invalid_argument", "this is a file", name="model.safetensors")
        self.check_fails("invalid_argument", "empty", name="")
        self.assertEqual(self.hub.front.requests, [])

    def test_a_folder_that_looks_like_a_name_is_both_in_the_message(self):
        self.check_fails("not_found", "models/tiny: no such folder, and http", name="models/tiny")
        self.assertFalse(self.cache.exists())

    def test_a_trailing_slash_or_an_address_names_the_model(self):
        pages = ["", "/", ".git", "?library=transformers", "#usage", "/tree/main/", "/blob/main/config.json"]
        pages += ["/resolve/main/model.safetensors?download=true"]
        sites = ["https://www.huggingface.co", "HTTP://HuggingFace.co", "huggingface.co", "hf.co", "hf:/"]
        sites += [self.hub.front.url, "https://me:secret@hf.co"]
        names = [f"https://huggingface.co/{NAME}{page}" for page in pages] + [f"{site}/{NAME}" for site in sites]
        for name in [f"{NAME}/", *names]:
            self.assertEqual(self.resolve(name=name), self.repository / "snapshots" / self.commit, name)
        for name in ["tiny/", "hf.co/tiny", "hf.co/tiny/tree/main"]:
            self.check_fails("not_found", "tiny: no such folder, and http", name=name)
            self.assertEqual(self.hub.front.requests[-1].path, "/tiny/resolve/main/config.json")

    def test_an_address_may_name_a_revision(self):
        site = f"https://huggingface.co/{NAME}"
        tag, request = self.hub.publish(FILES, "v1"), self.hub.publish(FILES, "refs/pr/1")
        for page, commit in [
            ("tree/v1", tag),
            (f"commit/{tag}", tag),
            ("tree/refs%2Fpr%2F1", request),
            ("blob/refs/pr/1/config.json", request),
        ]:
            self.assertEqual(self.resolve(name=f"{site}/{page}").name, commit, page)
        for name in (site, f"{site}/tree/v1"):
            self.assertEqual(self.resolve("--revision", "v1", name=name).name, tag)
        self.check_fails("invalid_argument", '"main", but "v1"', "--revision", "v1", name=f"{site}/tree/main")

    def test_an_address_of_anything_else_is_refused_without_a_request(self):
        for code, cause, name in [
            ("not_found", "set HF_ENDPOINT", f"{self.hub.storage.url.replace('//', '//me:secret@')}/{NAME}?secret"),
            ("not_found", "not a model's page", "https://huggingface.co"),
            ("not_found", "not a model's page", "hf.co/datasets/tiny"),
            ("not_found", "not a model's page", f"hf.co/spaces/{NAME}"),
            ("not_found", "not a model's page", f"hf.co/{NAME}/discussions/3"),
            ("not_found", "not a model's page", "hf.co/acme/..%2F..%2Fx"),
            ("invalid_argument", "cannot be a branch", f"hf.co/{NAME}/tree/..%2F..%2Fx"),
            ("invalid_argument", "malformed", "https://hf.co:port/tiny"),
            ("unsupported", "top of a repository", f"hf.co/{NAME}/tree/main/checkpoint-500"),
            ("unsupported", "top of a repository", f"hf.co/{NAME}/blob/main/onnx/config.json"),
            ("unsupported", "GGUF", f"hf.co/{NAME}/blob/main/tiny.gguf"),
        ]:
            self.check_fails(code, cause, name=name)
        self.assertEqual(self.hub.front.requests + self.hub.storage.requests, [])

    def test_gguf_is_named_as_the_cause(self):
        (self.home / "tiny.gguf").touch()
        self.check_fails("invalid_argument", "llama.cpp", name="tiny.gguf")
        for name in ("acme/tiny-GGUF", "hf.co/acme/tiny-GGUF:Q4_K_M", "acme/tiny-GGUF/tiny.gguf"):
            self.check_fails("not_found", "safetensors checkpoint", name=name)

    def test_a_revision_stays_text(self):
        for revision in ["refs/pr/1", "v1?x=%41#y z", "1e5", "größe"]:
            commit = self.hub.publish(SMALL, revision)
            self.assertEqual(self.resolve("--revision", revision, "--no-weights").name, commit)
            self.assertEqual((self.repository / "refs" / revision).read_text(), commit)
        for revision in ["", "..", "../../x", "/x", "a\nb"]:
            self.check_fails("invalid_argument", "cannot be a branch", "--revision", revision)
        self.check_fails("not_found", 'no revision "v9"', "--revision", "v9")

    def test_a_shard_index_cannot_lead_outside(self):
        for shard in ["../x.safetensors", str(self.home / "x"), "a/../../x", "a\\b", "", "a\0b", "a//b", 7]:
            self.hub.publish(SMALL | {"model.safetensors.index.json": index_of("a.safetensors", shard)})
            self.check_fails("bad_format", "not a file inside the folder")
        for index, cause in [(b"[]", "no weight_map"), (b'{"weight_map": 1}', "no weight_map"), (b"{", "JSON")]:
            self.hub.publish(SMALL | {"model.safetensors.index.json": index})
            self.check_fails("bad_format", cause)

    def test_a_server_cannot_lead_outside(self):
        for header, value in [("X-Repo-Commit", "../../x"), ("ETag", '"../../x"'), ("ETag", '".."'), ("ETag", "")]:
            self.hub.front.fault = lambda _, reply, change={header: value}: replace(  # noqa: B006
                reply, headers=reply.headers | change
            )
            self.check_fails("network", f"no usable {header}")
        self.hub.front.fault = lambda *_: Reply(302, {"Location": (self.home / "x").as_uri()})
        self.check_fails("network", "no usable Location")
        self.assertEqual(files_in(self.home), {})


class Contents(Case):
    def test_it_fetches_what_gradus_reads_into_the_standard_layout(self):
        folder = self.resolve()
        self.assertEqual(folder, self.repository / "snapshots" / self.commit)
        self.assertEqual(files_in(folder), FILES)
        self.assertEqual(os.readlink(folder / "model.safetensors"), f"../../blobs/{WEIGHTS_ETAG}")
        self.assertEqual((self.repository / "refs/main").read_text(), self.commit)
        self.assertTrue((self.repository / ".no_exist" / self.commit / "generation_config.json").exists())

    def test_without_weights(self):
        self.check_gives(SMALL, "--no-weights")
        self.assertEqual(self.hub.storage.requests, [])
        self.hub.publish({"tokenizer.json": b"{}"})
        self.check_gives({"tokenizer.json": b"{}"}, "--no-weights")
        self.check_fails("not_found", "has no config.json")

    def test_tiktoken_is_fetched_only_in_place_of_tokenizer_json(self):
        self.hub.publish(SMALL | {"qwen.tiktoken": b"IQ== 0"})
        self.check_gives(SMALL, "--no-weights")
        files = {"config.json": b"{}", "qwen.tiktoken": b"IQ== 0"}
        self.hub.publish(files)
        self.check_gives(files, "--no-weights")

    def test_the_template_for_tools_is_fetched_from_where_transformers_saves_it(self):
        files = SMALL | {"additional_chat_templates/tool_use.jinja": b"{{ tools }}"}
        self.hub.publish(files)
        self.check_gives(files, "--no-weights")

    def test_shards(self):
        shards = {"one #1?.safetensors": b"1" * 10, "deep/er/two%41.safetensors": b"2" * 20}
        files = SMALL | shards | {"model.safetensors.index.json": index_of(*shards, *shards)}
        self.hub.publish(files)
        self.check_gives(files)
        self.assertEqual(len(self.hub.storage.requests), 2)
        self.hub.publish(files | {"model.safetensors.index.json": index_of("lost.safetensors")})
        self.check_fails("not_found", "has no lost.safetensors")

    def test_the_encoding_and_depth_of_an_index(self):
        text = '{\r\n"weight_map": {"a": "a.safetensors"}\r\n}'
        files = SMALL | {"a.safetensors": b"1", "model.safetensors.index.json": text.encode("utf-8-sig")}
        self.hub.publish(files)
        self.check_gives(files)
        for index, code, part in [
            (text.encode("utf-16"), "bad_format", "UTF-16"),
            (b"[" * 9999, "limit_exceeded", "nested"),
        ]:
            self.hub.publish(files | {"model.safetensors.index.json": index})
            self.check_fails(code, part)

    def test_no_safetensors(self):
        for pickle in ["pytorch_model.bin", "pytorch_model.bin.index.json"]:
            self.hub.publish(SMALL | {pickle: b"x"})
            self.check_fails("unsupported", "pickle")
        self.hub.publish(SMALL)
        self.check_fails("not_found", "has no model.safetensors")

    def test_an_adapter_is_fetched_alone_or_beside_its_base(self):
        config, weights = {"adapter_config.json": b"{}"}, {"adapter_model.safetensors": b"x"}
        for files in (FILES | config | weights, config | weights, FILES | config):
            self.hub.publish(files)
            self.check_gives(files)
            self.check_gives(files, HF_HUB_OFFLINE="1")

    def test_a_pickled_adapter_is_refused_before_any_weights_are_fetched(self):
        for base in (FILES, {}):
            self.hub.publish(base | {"adapter_config.json": b"{}", "adapter_model.bin": b"x"})
            self.check_fails("unsupported", "adapter_model.bin")
        self.assertEqual(self.hub.storage.requests, [])

    def test_a_cached_base_does_not_serve_offline_without_its_adapter(self):
        cached = FILES | {"adapter_config.json": b"{}"}
        snapshot = self.repository / "snapshots" / self.hub.publish(cached | {"adapter_model.safetensors": b"x"})
        snapshot.mkdir(parents=True)
        for file, content in cached.items():
            (snapshot / file).write_bytes(content)
        self.check_fails("network", "adapter_model.safetensors", "--revision", snapshot.name, HF_HUB_OFFLINE="1")
        self.assertTrue((self.resolve("--revision", snapshot.name) / "adapter_model.safetensors").exists())

    def test_a_repository_that_hashes_with_sha256(self):
        commit, tag = "c" * 64, hashlib.sha256(b"blob 2\0{}").hexdigest()
        found = Reply(200, {"X-Repo-Commit": commit, "ETag": f'"{tag}"'}, b"{}")
        self.hub.front.fault = lambda request, _: found if request.path.endswith("/config.json") else Reply(404)
        self.assertEqual(self.resolve("--no-weights").name, commit)
        self.hub.front.requests.clear()
        self.check_gives({"config.json": b"{}"}, "--no-weights", "--revision", commit)
        self.assertEqual(self.hub.front.requests, [])

    def test_a_branch_that_moves_during_the_call_does_not_mix_commits(self):
        def move(request, reply):
            self.hub.publish({file: b"new" for file in FILES})

        self.hub.front.fault = first(1, move)
        self.check_gives(FILES)


class Cache(Case):
    def test_a_cached_model_costs_one_request_and_a_commit_none(self):
        folder = self.resolve()
        self.hub.front.requests.clear()
        self.assertEqual(self.resolve("--revision", self.commit), folder)
        self.assertEqual(len(self.hub.front.requests), 0)
        self.assertEqual(self.resolve(), folder)
        self.assertEqual(len(self.hub.front.requests), 1)

    def test_a_new_commit_fetches_only_what_changed(self):
        self.resolve()
        self.hub.publish(FILES | {"config.json": b"{}"})
        self.check_gives(FILES | {"config.json": b"{}"})
        self.assertEqual(len(self.hub.storage.requests), 1)

    def test_a_failed_update_leaves_the_last_snapshot_in_use(self):
        self.resolve()
        self.hub.publish(FILES | {"model.safetensors": b"new"})
        self.hub.storage.fault = lambda *_: Reply(403)
        self.check_fails("access_denied", "HTTP 403")
        self.check_gives(FILES, HF_HUB_OFFLINE="1")

    def test_offline(self):
        self.check_fails("network", 'lacks its revision "main"', HF_HUB_OFFLINE="1")
        self.resolve("--no-weights", HF_HUB_OFFLINE="0")
        self.hub.front.requests.clear()
        self.check_gives(SMALL, "--no-weights", TRANSFORMERS_OFFLINE="Yes")
        self.check_fails("network", "lacks its model.safetensors", HF_HUB_OFFLINE="true")
        self.assertEqual(self.hub.front.requests, [])

    def test_the_cache_serves_at_once_when_the_hub_does_not(self):
        self.resolve()
        for status in [503, 429, 401]:
            self.hub.front.requests.clear()
            self.hub.front.fault = lambda *_, status=status: Reply(status)
            self.check_gives(FILES)
            self.assertEqual(len(self.hub.front.requests), 1)
        silence = self.gate()
        self.hub.front.fault = lambda *_: silence.wait() and None
        self.check_gives(FILES, HF_HUB_ETAG_TIMEOUT="1")
        self.hub.front.close()
        self.check_gives(FILES)
        self.check_fails("network", "could not fetch config.json", name="acme/other")

    def test_a_deleted_blob_and_a_damaged_ref_are_mended(self):
        self.resolve()
        (self.repository / "blobs" / WEIGHTS_ETAG).unlink()
        (self.repository / "refs/main").write_text("../..")
        self.check_gives(FILES)
        self.check_gives(FILES, HF_HUB_OFFLINE="1")

    def test_a_file_that_is_cut_off_is_fetched_again(self):
        header = json.dumps({"a": {"dtype": "U8", "shape": [99], "data_offsets": [0, 99]}}).encode()
        tensors = len(header).to_bytes(8, "little") + header + bytes(99)
        texts = {"config.json": b'{"a": {"b": "}"}, "c": 1}', "chat_template.jinja": b"{{ a }}{{ b }}"}
        for weights, variables in [(WEIGHTS, {}), (tensors, {}), (tensors, {"HF_HUB_DISABLE_SYMLINKS": "1"})]:
            files = FILES | texts | {"model.safetensors": weights}
            self.hub.publish(files)
            folder = self.resolve(**variables)
            sizes = {"model.safetensors": [len(weights) - 1], "config.json": [0, 14, 16]}
            if not variables:
                sizes |= {"model.safetensors": [0, 20, len(weights) - 1], "chat_template.jinja": [0, 7]}
            for file, cuts in sizes.items():
                for size in cuts:
                    os.truncate(folder / file, size)
                    self.check_gives(files, **variables)

    def test_a_new_commit_does_not_take_over_a_blob_that_is_cut_off(self):
        os.truncate(self.resolve() / "model.safetensors", 1000)
        self.hub.publish(FILES)
        self.check_gives(FILES)

    def test_a_file_that_its_user_has_edited_stays(self):
        self.hub.publish(FILES | {"chat_template.jinja": b"<think>{{ a }}"})
        edits = {"config.json": b"{}", "chat_template.jinja": b"{{ a }}"}
        for file, content in edits.items():
            (self.resolve() / file).write_bytes(content)
        self.check_gives(FILES | edits)

    def test_a_read_only_cache_serves_after_the_branch_has_moved(self):
        self.resolve()
        self.hub.publish(FILES | {"config.json": b"{}"})
        reader = {}
        if os.geteuid() == 0:  # Root may write anywhere, and another user may not reach the build folder.
            reader = {"user": 65534, "executable": shutil.copy(PROGRAM, self.home)}
        for path in [self.home, *self.home.rglob("*")]:
            path.chmod(0o555)
        self.check_gives(FILES, process=reader)
        self.hub.publish(FILES, "other")
        self.check_fails("io", "Permission denied", "--revision", "other", process=reader)

    def test_a_blob_that_python_has_moved_to_its_shared_store(self):
        self.resolve()
        blob = self.repository / "blobs" / WEIGHTS_ETAG
        (self.cache / "blobs/ab").mkdir(parents=True)
        blob.rename(self.cache / "blobs/ab" / ("ab" * 32))
        blob.symlink_to("../../blobs/ab/" + "ab" * 32)
        self.hub.publish(FILES)
        self.check_gives(FILES)
        self.assertEqual(len(self.hub.storage.requests), 1)

    def test_where_the_cache_is(self):
        variables = {"BASE": str(self.home)}
        for name, value, place in [
            ("XDG_CACHE_HOME", "~/a", "a/huggingface/hub"),
            ("HF_HOME", "$BASE/b", "b/hub"),
            ("HUGGINGFACE_HUB_CACHE", "${BASE}/c$UNSET$", "c$UNSET$"),
            ("HF_HUB_CACHE", "~/d", "d"),
        ]:
            variables[name] = value
            self.assertEqual(self.resolve("--no-weights", **variables).parents[2], self.home / place)
        (self.home / "file").touch()
        self.check_fails("io", "Not a directory", HF_HUB_CACHE="~/file")

    def test_a_link_in_place_of_a_lock_is_not_followed(self):
        lock = self.cache / f".locks/models--acme--tiny/{WEIGHTS_ETAG}.lock"
        lock.parent.mkdir(parents=True)
        lock.symlink_to(self.home / "elsewhere")
        self.check_fails("io", "symbolic links")
        self.assertFalse((self.home / "elsewhere").exists())

    def test_without_symbolic_links(self):
        folder = self.resolve(HF_HUB_DISABLE_SYMLINKS="1")
        self.assertEqual(files_in(folder), FILES)
        self.assertFalse(any(path.is_symlink() for path in folder.iterdir()))
        self.assertEqual(files_in(self.repository / "blobs"), {})


class Access(Case):
    def tokens(self, server):
        return {request.headers.get("authorization") for request in server.requests}

    def test_the_token_goes_only_to_the_hub(self):
        self.hub.storage.fault = first(1, cut_after(1000))
        self.check_gives(FILES, HF_TOKEN="secret")
        self.assertEqual(self.tokens(self.hub.front), {"Bearer secret"})
        self.assertEqual(self.tokens(self.hub.storage), {None})

    def test_a_mirror_that_redirects_with_308_keeps_its_token(self):
        mirror = Server(lambda request: Reply(308, {"Location": self.hub.front.url + request.target}))
        self.addCleanup(mirror.close)
        self.check_gives(FILES, HF_ENDPOINT=mirror.url, HF_TOKEN="secret")
        self.assertEqual(self.tokens(mirror), {"Bearer secret"})
        self.assertEqual(self.tokens(self.hub.front) | self.tokens(self.hub.storage), {None})

    def test_where_the_token_comes_from(self):
        self.cache.parent.mkdir(parents=True)
        (self.cache.parent / "token").write_bytes(b"\xef\xbb\xbfa\r\n\r\n")
        (self.home / "other").write_text("b")
        variables = {}
        for more, expected in [
            ({}, "Bearer a"),
            ({"HF_TOKEN_PATH": "~/other"}, "Bearer b"),
            ({"HUGGING_FACE_HUB_TOKEN": "c"}, "Bearer c"),
            ({"HF_TOKEN": " d\n"}, "Bearer d"),
            ({"HF_HUB_DISABLE_IMPLICIT_TOKEN": "1"}, None),
        ]:
            variables |= more
            self.hub.front.requests.clear()
            self.resolve("--no-weights", **variables)
            self.assertEqual(self.tokens(self.hub.front), {expected})
        self.check_fails("invalid_argument", "line break", HF_TOKEN="secret\r\nX-More: 1")

    def test_refusals(self):
        for reply, code, part in [
            (Reply(401), "access_denied", "set HF_TOKEN"),
            (Reply(403, {"X-Error-Code": "GatedRepo"}), "access_denied", "gated"),
            (Reply(404, {"X-Error-Code": "RepoNotFound"}), "not_found", "no such model"),
            (Reply(404), "not_found", "no such model"),
            (Reply(200, body=b"a login page"), "network", "X-Repo-Commit"),
            (Reply(307, {"Location": "again"}), "network", "more than 20 times"),
        ]:
            self.hub.front.fault = lambda *_, reply=reply: reply
            self.check_fails(code, part)
        self.hub.front.fault = lambda *_: Reply(401)
        self.check_fails("access_denied", "token is valid", HF_TOKEN="secret")
        self.check_fails("invalid_argument", "HF_ENDPOINT", HF_ENDPOINT="not an address")

    def test_the_reason_of_the_hub_is_passed_on(self):
        for status, reason in [
            (401, "Invalid credentials in Authorization header"),
            (403, "Access to this resource is disabled."),
        ]:
            refusal = Reply(status, {"X-Error-Message": "\x1b" + reason})
            self.hub.front.fault = lambda *_, refusal=refusal: refusal
            self.check_fails("access_denied", f'it says "{reason}"')
            self.hub.front.fault = lambda _, reply, refusal=refusal: refusal if reply.status == 302 else None
            self.check_fails("access_denied", f'it says "{reason}"')

    def test_a_mirror_with_bare_errors(self):
        for status, is_recorded in [(403, False), (404, True)]:
            self.hub.front.fault = lambda _, reply, status=status: Reply(status) if reply.status == 404 else None
            self.check_gives(FILES)
            self.assertEqual((self.repository / ".no_exist").exists(), is_recorded)

    def test_a_proxy(self):
        proxy = Server(self.hub.answer)
        self.addCleanup(proxy.close)
        self.check_gives(SMALL, "--no-weights", http_proxy=proxy.url)
        self.assertEqual(self.hub.front.requests, [])
        self.resolve("--no-weights", http_proxy=proxy.url, no_proxy="127.0.0.1")
        self.assertEqual(len(self.hub.front.requests), 1)

    def test_certificates(self):
        key, certificate = str(self.home / "key.pem"), str(self.home / "certificate.pem")
        command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=mock"
        command += " -addext subjectAltName=IP:127.0.0.1"
        subprocess.run([*command.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(certificate, key)
        hub = Hub(tls)
        self.addCleanup(hub.close)
        hub.publish(FILES)

        self.check_fails("network", "certificate", HF_ENDPOINT=hub.front.url)
        for name in ["SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"]:
            self.check_gives(FILES, HF_ENDPOINT=hub.front.url, HF_HOME=f"~/{name}", **{name: certificate})
        self.check_gives(FILES, "--certificates", certificate, HF_ENDPOINT=hub.front.url, HF_HOME="~/option")
        self.check_gives(FILES, "--certificates", key, HF_ENDPOINT=hub.front.url, SSL_CERT_FILE=certificate)


class Transfers(Case):
    def test_cut_connections_resume_for_as_long_as_they_bring_something(self):
        self.hub.storage.fault = cut_after(200_000)
        self.check_gives(FILES)
        self.assertEqual(self.ranges(), [None] + [f"bytes={start}-" for start in range(200_000, 1_500_000, 200_000)])

    @unittest.skipUnless(sys.platform == "linux", "the signal is held back only on Linux")
    def test_sigpipe_in_a_transfer_does_not_end_the_process(self):
        self.check_gives(FILES, "--sigpipe")

    def test_a_stall_resumes(self):
        self.hub.storage.fault = first(1, cut_after(0, self.gate()))
        self.check_gives(FILES, HF_HUB_DOWNLOAD_TIMEOUT="1", HF_HUB_ETAG_TIMEOUT="1500000000")
        self.assertEqual(len(self.hub.storage.requests), 2)

    def test_a_server_that_ignores_ranges(self):
        self.leave_partial(WEIGHTS[:1000])
        self.hub.storage.fault = lambda *_: Reply(200, body=WEIGHTS)
        self.check_gives(FILES)
        self.assertEqual(self.ranges(), ["bytes=1000-"])

    def test_a_server_that_sends_another_range(self):
        self.leave_partial(WEIGHTS[:1000])
        self.hub.storage.fault = lambda *_: Reply(206, {"Content-Range": "bytes 10-19/1500000"}, WEIGHTS[10:20])
        self.check_fails("network", "Content-Range")

    def test_a_server_that_announces_no_size(self):
        self.hub.front.fault = lambda _, reply: replace(reply, announce_length=False)
        self.check_gives(SMALL, "--no-weights")

    def test_what_an_earlier_process_left(self):
        for number, (content, ranges) in enumerate(
            [(WEIGHTS, []), (WEIGHTS + b"x", [None]), (b"damaged", ["bytes=7-", None])]
        ):
            self.hub.storage.requests.clear()
            self.leave_partial(content)
            self.check_gives(FILES)
            self.assertEqual(self.ranges(), ranges)
            self.repository.rename(self.home / str(number))

    def test_damage_never_enters_the_cache(self):
        for body, part in [(WEIGHTS[:-1] + b"x", "damaged"), (WEIGHTS[:-1], "damaged"), (WEIGHTS + b"x", "more than")]:
            self.hub.storage.fault = lambda *_, body=body: Reply(200, body=body)
            self.check_fails("network", part)
            self.assertEqual(list(self.repository.glob(f"blobs/{WEIGHTS_ETAG}*")), [])
        self.hub.publish(SMALL | {"config.json": b"[1]"})
        self.hub.front.fault = lambda _, reply: replace(reply, body=b"[2]") if reply.body == b"[1]" else None
        self.check_fails("network", "config.json arrived damaged")

    def test_rate_limits_are_waited_out(self):
        self.hub.front.fault = first(1, lambda *_: Reply(429, {"RateLimit": '"resolvers";r=0;t=0'}))
        self.hub.storage.fault = first(2, lambda *_: Reply(503, body=b"busy"))
        start = time.monotonic()
        self.check_gives(FILES)
        self.assertGreater(time.monotonic() - start, 1.75)

    def test_a_rate_limit_counts_only_when_it_is_spent(self):
        self.hub.front.fault = lambda *_: Reply(429, {"RateLimit": '"api"; r=0; t=200', "Retry-After": "0"})
        self.check_fails("network", "try again in 201 seconds")
        self.hub.front.fault = first(1, lambda *_: Reply(429, {"RateLimit": '"resolvers";r=2999;t=200'}))
        self.check_gives(FILES)

    def test_retries_end(self):
        self.hub.front.fault = lambda *_: Reply(429, {"Retry-After": "0"})
        self.check_fails("network", "too many requests")
        self.assertEqual(len(self.hub.front.requests), 6)
        self.hub.front.fault = lambda *_: Reply(429, {"Retry-After": "3600"})
        self.check_fails("network", "try again in 3600 seconds")

    def test_a_full_disk(self):
        def limit_file_size():
            signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
            resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

        self.check_fails("io", f"{self.partial}: File too large", process={"preexec_fn": limit_file_size})
        self.assertEqual(files_in(self.repository / "snapshots" / self.commit), SMALL)
        self.check_gives(FILES)
        self.assertEqual(self.ranges(), [None, "bytes=100000-"])

    def test_a_killed_process_is_resumed(self):
        self.hub.storage.fault = first(1, cut_after(5000, self.gate()))
        with self.start() as child:
            wait_until(lambda: self.partial.exists() and self.partial.stat().st_size == 5000)
            child.kill()
        self.check_gives(FILES)
        self.assertEqual(self.ranges(), [None, "bytes=5000-"])

    def test_stopping(self):
        self.check_fails("cancelled", "stopped", "--stop-at", "1000")
        self.assertLess(self.partial.stat().st_size, len(WEIGHTS))
        self.hub.storage.fault = cut_after(0, self.gate())
        self.check_fails("cancelled", "stopped", "--stop-after", "300", HF_HUB_DOWNLOAD_TIMEOUT="1000")
        self.hub.front.fault = lambda *_: Reply(429, {"Retry-After": "60"})
        self.check_fails("cancelled", "stopped", "--stop-after", "300")

    def test_two_processes_of_two_threads_download_once(self):
        def asked_for_weights():
            return sum(r.method == "HEAD" and r.path.endswith(".safetensors") for r in self.hub.front.requests)

        self.hub.storage.fault = lambda *_: wait_until(lambda: asked_for_weights() == 4)
        for child in [self.start("--threads", "2"), self.start("--threads", "2")]:
            self.finish(child)
            self.assertEqual([files_in(line["folder"]) for line in self.lines[-2:]], [FILES, FILES])
        self.assertEqual(len(self.hub.storage.requests), 1)

    def test_waiting_for_a_lock_can_be_stopped(self):
        path = self.cache / f".locks/models--acme--tiny/{WEIGHTS_ETAG}.lock"
        path.parent.mkdir(parents=True)
        with path.open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            self.check_fails("cancelled", "stopped", "--stop-after", "500")
        self.assertEqual(self.hub.storage.requests, [])


class Progress(Case):
    def test_reports_rise_to_the_total(self):
        self.resolve()
        reports = [line for line in self.lines if line.get("file") == "model.safetensors"]
        done = [report["done"] for report in reports]
        self.assertGreater(len(done), 2)
        self.assertEqual(done, sorted(set(done)))
        self.assertEqual({done[-1]} | {report["total"] for report in reports}, {len(WEIGHTS)})
        self.resolve()
        self.assertEqual(len(self.lines), 1)

    def test_the_bar_in_a_log(self):
        self.resolve("--bar")
        self.assertEqual(
            self.errors,
            "config.json: 22 B\nchat_template.jinja: 0 B\ntokenizer.json: 13 B\nmodel.safetensors: 1.5 MB\n",
        )
        self.resolve("--bar", HF_HOME="~/other", HF_HUB_DISABLE_PROGRESS_BARS="1")
        self.assertEqual(self.errors, "")

    def test_the_bar_on_a_terminal(self):
        screen, terminal = pty.openpty()
        self.addCleanup(os.close, screen)
        self.addCleanup(os.close, terminal)
        self.resolve("--bar", process={"stderr": terminal})
        drawn = b""
        while not drawn.endswith(b"1.5 MB\r\n"):
            drawn += os.read(screen, 4096)
        self.assertRegex(drawn, rb"model.safetensors +\[#*\.+\] .* of 1.5 MB \(\d+%\)\r.*\[#{16}\] 1.5 MB")


class BesideHuggingfaceHub(Case):
    def python(self, code, **variables):
        variables = self.environment | {"HF_HUB_DISABLE_XET": "1", "HF_HUB_DISABLE_PROGRESS_BARS": "1"} | variables
        prelude = f"import huggingface_hub as hf; name = {NAME!r}; files = {list(FILES)!r}\n"
        child = subprocess.Popen([sys.executable, "-c", prelude + code], env=variables, stdout=subprocess.PIPE)
        self.addCleanup(child.kill)
        return child

    def output(self, child):
        output = child.communicate(timeout=120)[0].decode()
        self.assertEqual(child.returncode, 0)
        return output.splitlines()

    def test_python_reads_our_cache(self):
        folder = self.resolve()
        code = """
for file in files: print(hf.hf_hub_download(name, file))
print(hf.try_to_load_from_cache(name, "generation_config.json") is hf._CACHED_NO_EXIST)
scan = hf.scan_cache_dir()
print(scan.warnings, [(repo.repo_id, repo.nb_files, list(repo.refs)) for repo in scan.repos])
"""
        expected = [str(folder / file) for file in FILES] + ["True", "[] [('acme/tiny', 4, ['main'])]"]
        self.assertEqual(self.output(self.python(code, HF_HUB_OFFLINE="1")), expected)

    def test_a_redirect_with_no_size_names_the_blob_as_in_python(self):
        self.hub.front.fault = lambda _, reply: replace(
            reply, headers={name: value for name, value in reply.headers.items() if name != "X-Linked-Size"}
        )
        code = "print(hf.get_hf_file_metadata(hf.hf_hub_url(name, 'model.safetensors')).etag)"
        self.assertEqual([(self.resolve() / "model.safetensors").resolve().name], self.output(self.python(code)))

    def test_a_lock_has_the_mode_that_python_gives_it(self):
        self.addCleanup(os.umask, os.umask(0o022))
        self.resolve()
        self.output(self.python("hf.hf_hub_download(name, 'config.json')", HF_HOME="~/python"))
        ours, theirs = (
            {path.stat().st_mode for path in root.rglob("*.lock")} for root in [self.cache, self.home / "python"]
        )
        self.assertEqual(ours, theirs)

    def test_we_wait_for_python_and_read_its_cache(self):
        proceed = self.gate()
        self.hub.storage.fault = lambda *_: proceed.wait() and None
        python = self.python("for file in files: hf.hf_hub_download(name, file)")
        wait_until(lambda: self.hub.storage.requests)
        self.check_fails("cancelled", "stopped", "--stop-after", "500")
        proceed.set()
        self.output(python)
        self.check_gives(FILES, HF_HUB_OFFLINE="1")
        self.check_gives(FILES)
        self.assertEqual(len(self.hub.storage.requests), 1)


class RealHub(Case):
    def test_the_tokenizer_of_gpt2(self):
        self.environment = dict(os.environ) | {"HF_HUB_CACHE": str(self.cache)}
        outcome = self.finish(self.start("--no-weights", name="openai-community/gpt2"))
        if outcome.get("code") == "network" and not os.environ.get("CI"):
            self.skipTest(f"SKIPPED, for want of a download: {outcome['message']}")
        self.assertIn("folder", outcome)
        files = files_in(outcome["folder"])
        self.assertEqual(json.loads(files["config.json"])["model_type"], "gpt2")
        self.assertEqual(len(json.loads(files["tokenizer.json"])["model"]["vocab"]), 50257)


if __name__ == "__main__":
    unittest.main(verbosity=2)
