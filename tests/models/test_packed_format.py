"""Reads the stored packed models as docs/packed-format.md describes them, with none of gradus's code, and compares each
matrix with its checkpoint's."""

import hashlib
import json
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import numpy as np
from safetensors import safe_open

TESTS = Path(__file__).resolve().parents[1]
HADAMARD = np.array([[(-1) ** (i & j).bit_count() for j in range(64)] for i in range(64)])
BLOCKS = {"f32": (1, 64), "f16": (1, 32), "bf16": (2, 64), "q8": (64, 1056), "q6": (64, 832), "q4": (64, 576)}
BLOCKS |= {"mxfp4": (32, 272)}
FOUR_BIT_FLOATS = np.array([0, 0.5, 1, 1.5, 2, 3, 4, 6, -0.0, -0.5, -1, -1.5, -2, -3, -4, -6])


def floats(data, kind):
    if kind.lower() == "bf16":
        return (data.view("<u2").astype("<u4") << 16).view("<f4")
    return data.view({"f32": "<f4", "f16": "<f2", "u8": "u1"}[kind.lower()])


def read(folder):
    data = np.fromfile(folder / "model.safetensors", "u1")
    start = 8 + int(data[:8].view("<u8")[0])
    header = json.loads(data[8:start].tobytes())
    metadata = header.pop("__metadata__", {})
    spans = {name: slice(*(start + offset for offset in entry["data_offsets"])) for name, entry in header.items()}
    tensors = {name: floats(data[spans[name]], e["dtype"]).reshape(e["shape"]) for name, e in header.items()}
    return metadata, tensors, spans


def from_mxfp4(codes, exponents):
    levels = FOUR_BIT_FLOATS[np.stack([codes & 15, codes >> 4], -1).reshape(*exponents.shape, 32)]
    return levels * 2.0 ** (exponents[..., None].astype(int) - 127)


def integers(block, bits):
    count = 1 if bits == 8 else 2
    scales = floats(block[: 32 * count], "f16").reshape(count, 16).astype(float)
    quads = block[32 * count :].reshape(-1, 16, 4).astype(int)
    if bits < 8:
        groups = quads.reshape(-1, bits // (8 - bits), 16, 4)
        last = sum(groups[:, i] >> bits << i * (8 - bits) for i in range(groups.shape[1]))
        quads = np.concatenate([groups % 2**bits, last[:, None]], 1).reshape(16, 16, 4)
    values = (quads - 2 ** (bits - 1)) * scales.repeat(16 // count, 0)[:, :, None]
    return values.transpose(1, 2, 0).reshape(16, 64) @ HADAMARD


def weights_of(block, kind):
    if kind == "mxfp4":
        return from_mxfp4(block[:256].reshape(4, 16, 4).transpose(1, 0, 2).reshape(16, 16), block[256:])
    return integers(block, int(kind[1])) if kind[0] == "q" else floats(block, kind).reshape(16, -1)[:, ::-1]


def matrix(data, kind, inputs, outputs):
    depth, size = BLOCKS[kind]
    pairs, count = -(-outputs // 32), -(-inputs // depth)
    end = 2 * pairs * count * size
    panels = data[:end].reshape(2, pairs, count, size).transpose(1, 0, 2, 3).reshape(-1, count, size)
    whole = np.block([[weights_of(block, kind) for block in panel] for panel in panels])
    return (whole * floats(data[end:], "f32") if kind[0] == "q" else whole)[:outputs, :inputs]


def digest_of_layout(name):
    with tempfile.TemporaryDirectory() as folder:
        command = [Path(os.environ["GRADUS_BIN"], "gradus"), "pack", "--weights", "f32", "--output", folder]
        subprocess.run([*command, "--model", TESTS / "parity" / "checkpoints" / name], check=True, capture_output=True)
        metadata, tensors, _ = read(Path(folder))
    layout = [sorted(tensors), json.loads(metadata["gradus.matrices"]), json.loads(metadata["gradus.ties"])]
    return hashlib.sha256(json.dumps(layout, sort_keys=True).encode()).hexdigest()[:16]


class PackedFormat(unittest.TestCase):
    def source_of(self, tensors, name, entry, transposed):
        parts = [part["name"] for part in entry["shape"]["parts"]]
        if entry["format"] == "mxfp4":
            expert = int(name.split(".")[-2])
            values = from_mxfp4(tensors[parts[0] + "_blocks"][expert], tensors[parts[0] + "_scales"][expert])
            return values.reshape(len(values), -1)
        return np.concatenate(
            [tensors[part].T if transposed and ".h." in f".{part}" else tensors[part] for part in parts]
        )

    def test_every_matrix_and_tensor(self):
        seen = set()
        for folder in (TESTS / "api" / "packed_1").iterdir():
            metadata, tensors, spans = read(folder)
            _, source, _ = read(TESTS / "parity" / "checkpoints" / folder.name)
            self.assertEqual(metadata["gradus.version"], "1")
            self.assertCountEqual(json.loads(metadata["gradus.source_tensors"]), source)
            for name, entry in json.loads(metadata["gradus.matrices"]).items():
                with self.subTest(folder=folder.name, name=name):
                    self.assertEqual(spans[name].start % 64, 0)
                    expected = self.source_of(source, name, entry, transposed=folder.name.startswith("gpt2"))
                    actual = matrix(tensors.pop(name), entry["format"], entry["shape"]["inputs"], len(expected))
                    # Normal values that span 3 deviations each way are rounded to steps of 6 / 2^bits.
                    bound = 6 / 2 ** int(entry["format"][1]) / 12**0.5 * 1.5 if entry["format"][0] == "q" else 0
                    self.assertLessEqual(
                        np.linalg.norm(actual - expected), bound * np.linalg.norm(expected.astype(float))
                    )
                    seen.add(entry["format"])
            for name, values in tensors.items():
                np.testing.assert_array_equal(values, source[name])
        self.assertEqual(seen, set(BLOCKS))

    def test_each_family_still_asks_for_what_version_1_stored(self):
        """A family that joins its matrices otherwise, or reads more, could not load what users have packed. Such a
        change needs a migration, and not a new line in packed_tensors.txt."""
        for line in Path(__file__).with_name("packed_tensors.txt").read_text().splitlines():
            name = line.split()[0]
            self.assertEqual(f"{name} {digest_of_layout(name)}", line)

    def test_a_model_of_the_hub_keeps_its_licence_and_safetensors_reads_the_result(self):
        sys.path.append(str(TESTS / "hub"))
        from mock_hub import NAME, Hub

        hub = Hub()
        self.addCleanup(hub.close)
        files = {path.name: path.read_bytes() for path in (TESTS / "parity" / "checkpoints" / "llama").iterdir()}
        kept = {"LICENSE.txt": b"Terms", "NOTICE": b"Credits", "additional_chat_templates/tool_use.jinja": b"a"}
        hub.publish(files | kept | {"README.md": b"Not needed"})
        home = Path(self.enterContext(tempfile.TemporaryDirectory()))
        environment = {name: value for name, value in os.environ.items() if "SAN_" in name or "LD_" in name}
        environment |= {"HOME": str(home), "HF_ENDPOINT": hub.front.url}
        command = [Path(os.environ["GRADUS_BIN"], "gradus"), "pack", "--model", NAME, "--calibration-samples", "0"]
        subprocess.run([*command, "--output", home / "packed"], env=environment, check=True, capture_output=True)
        self.assertEqual({name: (home / "packed" / name).read_bytes() for name in kept}, kept)
        self.assertFalse((home / "packed" / "README.md").exists())

        metadata, tensors, _ = read(home / "packed")
        with safe_open(home / "packed" / "model.safetensors", "np") as file:
            self.assertEqual((file.metadata(), file.keys()), (metadata, sorted(tensors)))
            for name, values in tensors.items():
                np.testing.assert_array_equal(file.get_tensor(name), values)


if __name__ == "__main__":
    unittest.main()
