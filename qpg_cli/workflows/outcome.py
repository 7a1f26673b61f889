"""What every workflow returns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from qpg_cli.reporting.content import Sketch, Table


@dataclass(frozen=True)
class Outcome:
    """`summary` is what `--json` prints. `sketches`, `tables` and `notes` are for a reader.

    `passed` is false where a check failed, which makes the command exit with status 1.
    """

    summary: dict[str, Any]
    tables: Sequence[Table] = ()
    notes: Sequence[str] = ()
    passed: bool = True
    sketches: Sequence[Sketch] = ()
