"""`qpg fetch`."""

from collections.abc import Sequence
from pathlib import Path

from qpg_cli.datasets.loading import load_dataset
from qpg_cli.errors import InputError
from qpg_cli.reporting.summaries import data_table
from qpg_cli.store.outputs import checked_output
from qpg_cli.store.trained import write_dataset
from qpg_cli.workflows.outcome import Outcome
from qpg_cli.workflows.references import ConfigLike, as_config


def fetch(
    config: ConfigLike,
    overrides: Sequence[str] = (),
    out: str | Path | None = None,
    refresh: bool = False,
) -> Outcome:
    """Read and check the data, and write the aligned table to `out` if one is given."""
    settings = as_config(config, overrides).data
    if out is not None:
        out = checked_output(Path(out), (".csv",))
        if settings.path and settings.path.resolve() in (out.resolve(), out.resolve().parent):
            raise InputError(f"--out would change the data in {settings.path}. Write it elsewhere.")
    dataset = load_dataset(settings, refresh)
    dataset.split(settings.holdout)
    summary = dataset.summary()
    if out is not None:
        write_dataset(out, dataset)
        summary["out"] = str(out)
    return Outcome(summary, [data_table(summary)])
