"""What every workflow returns."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from qpg_cli.reporting.content import Sketch, Table

if TYPE_CHECKING:
    from qpg_cli.store.trained import TrainedRun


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
    heading: str = ""

    def about(self, run: "TrainedRun", day: str | None = None) -> "Outcome":
        """Headed by the run, its ansatz and its training span, as every command on a run is.

        A run with memory names its circuit's day too: `day`, or the one after its training.
        """
        heading = f"{run.directory}: {run.training if day else run.description}"
        facts = {"ansatz": run.record["fit"]["ansatz"], "training_span": run.span}
        if day := day or run.record["fit"].get("day"):
            facts["day"] = day
        summary = {"run": str(run.directory), **facts, **self.summary}
        return replace(self, summary=summary, heading=heading)
