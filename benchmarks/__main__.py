"""Print the benchmark tables as Markdown. Exits 1 if a comparison misses its target."""

import argparse
import contextlib
import os
import platform
import tempfile
from importlib import import_module
from importlib.metadata import version

from benchmarks import scale
from benchmarks.timing import print_table

COMPARED = ("fitting", "sampling", "reading", "commands")
PARTS = (*COMPARED, "large", "widths")


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}")
    parts = parser.parse_args().parts or PARTS
    if unknown := set(parts) - set(PARTS):
        parser.error(f"unknown parts: {', '.join(unknown)}")
    packages = ("numpy", "scipy", "pandas", "piquasso", "jax")
    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()},")
    print(", ".join(f"{name} {version(name)}" for name in packages))
    modules = [import_module(f"benchmarks.{part}") for part in COMPARED if part in parts]
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        found = [comparison for module in modules for comparison in module.comparisons()]
        if found:
            header = ("Work", "qpg", "Peer", "Peer's time", "Speed-up", "Target")
            print_table(header, (comparison.cells() for comparison in found))
        if "large" in parts:
            print_table(("Work", "Time", "Peak memory", "Budget"), scale.large_jobs())
        if "widths" in parts:
            print_table(("Command", *(f"{n} modes" for n in scale.WIDTHS)), scale.every_command())
    return int(not all(comparison.is_met for comparison in found))


raise SystemExit(main())
