"""Where models lie."""

import os
import ssl
from pathlib import Path

from . import _native
from ._threads import interruptible

Location = str | os.PathLike[str]


def resolve(name: Location, *, revision: str = "main", fetch_weights: bool = True) -> Path:
    """A folder as it is, or else that of a model on the Hugging Face Hub, after any download."""
    return interruptible(lambda stop: _native.resolve(name, revision, fetch_weights, certificate_file(), stop))


def certificate_file() -> str:
    """The one that this Python trusts. A wheel's libcurl knows only that of the system which built it."""
    path = ssl.get_default_verify_paths().openssl_cafile
    return path if os.path.isfile(path) else ""


def lasting_name(name: Location) -> Location:
    """One that means the same in another working directory."""
    return os.path.abspath(name) if os.path.exists(name) else name
