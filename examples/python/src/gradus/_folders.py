"""The folders that models are loaded from."""

import functools
import os
import ssl
from pathlib import Path

from . import _native
from ._threads import interruptible

Location = str | os.PathLike[str]


def resolve(name: Location, *, revision: str = "main", fetch_weights: bool = True) -> Path:
    """A folder as it is, or else that of a model on the Hugging Face Hub, after any download."""
    return interruptible(lambda stop: _native.resolve(name, revision, fetch_weights, certificate_file(), stop))


def pack(
    model: Location,
    output: Location,
    weights: str = "q4",
    *,
    revision: str = "main",
    adapter: Location | None = None,
    calibration_samples: int | None = None,
    threads: int = 0,
    progress: bool = True,
) -> Path:
    """Rounds a model's weights once, into the new or empty folder `output`, which `Pipeline` then loads by mapping.

    The model first writes `calibration_samples` texts, by which the rounding is calibrated.
    Ctrl-C leaves nothing behind.
    """
    source, merged = resolve(model, revision=revision), "" if adapter is None else resolve(adapter)
    arguments = source, output, weights, merged, calibration_samples, threads, progress, certificate_file()
    interruptible(functools.partial(_native.pack, *arguments))
    return Path(output)


def certificate_file() -> str:
    """The one that this Python trusts. A wheel's libcurl knows only that of the system which built it."""
    path = ssl.get_default_verify_paths().openssl_cafile
    return path if os.path.isfile(path) else ""


def lasting_source(name: Location, folder: Path) -> dict[str, str]:
    """The `model` and `revision` with which another process gets the files that `name` was resolved to."""
    if os.path.isdir(name):
        return {"model": os.path.abspath(name)}
    # In the cache, it is models--OWNER--NAME/snapshots/COMMIT.
    return {"model": "/".join(folder.parents[1].name.split("--")[1:]), "revision": folder.name}
