"""Real qpg processes, for tests of signals, locks and workers."""

import hashlib
import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

PATIENCE_SECONDS = 120


@contextmanager
def started(*arguments, module="qpg_cli", **options):
    """A process in a group of its own, as a shell's job is. The group ends with the block."""
    process = subprocess.Popen(
        [sys.executable, *(["-m", module] if module else []), *map(str, arguments)],
        **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | options,
        start_new_session=True,
        # A test run in the background has Ctrl-C ignored, and its children would inherit that.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    with process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def ended(process):
    """The exit status and standard error, once it and all that it started have closed them."""
    _, errors = process.communicate(timeout=PATIENCE_SECONDS)
    return process.returncode, errors


def until(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (found := condition()):
        assert time.monotonic() < deadline, "It never happened."
        time.sleep(0.005)
    return found


def contents(folder, pattern="**/*"):
    """A checksum of every file."""
    return {
        path.relative_to(folder).as_posix(): hashlib.sha256(path.read_bytes()).hexdigest()
        for path in Path(folder).glob(pattern)
        if path.is_file()
    }


def results(sweep):
    """Everything in a sweep's directory that holds neither times nor pixels."""
    found = contents(sweep)
    return {name: found[name] for name in found if not name.endswith(("run.json", ".png"))}
