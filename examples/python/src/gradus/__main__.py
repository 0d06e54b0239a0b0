"""The command `gradus`, which a wheel brings."""

import os
import signal
import sys
from pathlib import Path

from ._folders import certificate_file


def main() -> None:
    """Becomes the compiled program, so that signals and the exit status are its own."""
    program = Path(__file__).with_name("bin") / "gradus"
    if not program.exists():
        sys.exit("gradus: this package was built without the command. Build it again with CLI11 (libcli11-dev).")
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    # Of the variables that name such a file, this one counts last.
    environment = {"CURL_CA_BUNDLE": certificate_file(), **os.environ}
    os.execve(program, ["gradus", *sys.argv[1:]], environment)


if __name__ == "__main__":
    main()
