"""Measure, and rewrite the tables in the docs. Exits 1 if a part fails or misses a target.

A table stands between `<!-- MODULE.FUNCTION -->` and `<!-- end -->`, and that function of this
package returns it. With no PART, all those in docs/benchmarks.md are measured.
"""

import argparse
import contextlib
import re
import tempfile
import time
import traceback
from importlib import import_module
from pathlib import Path

from benchmarks.timing import MISSED, Table, comparison_table

DOCS = Path(__file__).resolve().parents[1] / "docs"
_MARKED = re.compile(r"<!-- (\w+\.\w+) -->\n.*?<!-- end -->", re.DOTALL)


def pages_by_part() -> dict[str, Path]:
    pages = sorted(DOCS.glob("*.md"))
    return {part: page for page in pages for part in _MARKED.findall(page.read_text("utf-8"))}


def measured(part: str) -> str:
    module, function = part.split(".")
    found = getattr(import_module(f"benchmarks.{module}"), function)()
    return (found if isinstance(found, Table) else comparison_table(found)).markdown()


def rewrite(page: Path, part: str, table: str) -> None:
    def replaced(marked: re.Match) -> str:
        return f"<!-- {part} -->\n\n{table}\n\n<!-- end -->" if marked[1] == part else marked[0]

    page.write_text(_MARKED.sub(replaced, page.read_text("utf-8")), "utf-8")


def main() -> int:
    pages = pages_by_part()
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(pages)}")
    parser.add_argument("--print", action="store_true", help="leave the docs as they are")
    options = parser.parse_args()
    parts = [part for part in pages if {part, part.split(".")[0]} & set(options.parts)]
    if options.parts and not parts:
        parser.error(f"the parts are {', '.join(pages)}")
    faulty = []
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for part in parts or [part for part in pages if pages[part].stem == "benchmarks"]:
            started = time.perf_counter()
            try:
                table = measured(part)
            except Exception:  # the other parts still get their tables
                traceback.print_exc()
                faulty.append(part)
                continue
            print(f"\n{part}, in {time.perf_counter() - started:.0f} s\n\n{table}", flush=True)
            faulty += [part] * (MISSED in table)
            if not options.print:
                rewrite(pages[part], part, table)
    if faulty:
        print(f"\nFailed, or missed a target: {', '.join(faulty)}")
    return int(bool(faulty))


if __name__ == "__main__":
    raise SystemExit(main())
