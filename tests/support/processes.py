"""Real qpg processes, for tests of signals, locks and workers."""

import gc
import hashlib
import multiprocessing
import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from multiprocessing.connection import wait
from pathlib import Path

PATIENCE_SECONDS = 120
MAIN = "from qpg_cli.cli.app import main; main()"

_SERVER = multiprocessing.get_context("forkserver")
_SERVER.set_forkserver_preload(
    ["pytest", "pandas", "pebble", "distributed", "qpg_cli.cli.app", "qpg_cli.workflows.sweep"]
)


@contextmanager
def started(code, *arguments):
    """A new Python in a group of its own, as a shell's job is. The group ends with the block."""
    process = subprocess.Popen(
        [sys.executable, "-c", code, *map(str, arguments)],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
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


@contextmanager
def forked(code, *arguments):
    """As `started`, from a process that has done the slow imports already."""
    process = _Forked(code, arguments)
    try:
        yield process
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.child.kill()  # it may not have its own group yet
        process.child.join()


class _Forked:
    def __init__(self, code, arguments):
        self.streams, far_ends = zip(*(_SERVER.Pipe(duplex=False) for _ in range(2)), strict=True)
        self.child = _SERVER.Process(target=_run, args=(code, arguments, far_ends))
        self.child.start()
        self.pid = self.child.pid
        for end in far_ends:
            end.close()

    def communicate(self, timeout):
        read = dict.fromkeys(self.streams, b"")
        while unclosed := [stream for stream in self.streams if not stream.closed]:
            ready = wait(unclosed, timeout)
            assert ready, "It never ended."
            for stream in ready:
                read[stream] += (piece := os.read(stream.fileno(), 2**16))
                if not piece:
                    stream.close()
        self.child.join()
        self.returncode = self.child.exitcode
        return [text.decode() for text in read.values()]


def _run(code, arguments, streams):
    gc.freeze()  # or collecting would copy the whole of the server's memory
    os.setsid()
    signal.signal(signal.SIGINT, signal.default_int_handler)
    for number, stream in enumerate(streams, 1):
        os.dup2(stream.fileno(), number)
        stream.close()
    sys.argv = ["-c", *map(str, arguments)]
    exec(code, {"__name__": "__main__"})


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
