"""`qpg fetch`."""

from collections.abc import Sequence
from pathlib import Path

from qpg_cli.datasets.loading import load_dataset
from qpg_cli.reporting.summaries import data_table
from qpg_cli.store.outputs import checked_output
from qpg_cli.store.trained import write_dataset
from qpg_cli.workflows.outcome import Outcome
from qpg_cli.workflows.references import ConfigLike, as_config, inputs_of


def fetch(
    config: ConfigLike,
    overrides: Sequence[str] = (),
    out: str | Path | None = None,
    refresh: bool = False,
) -> Outcome:
    """Read and check the data, and write the aligned table to `out` if one is given."""
    source, config = config, as_config(config, overrides)
    settings = config.data
    if out is not None:
        out = checked_output(out, (".csv",), reads=inputs_of(source, config))
    dataset = load_dataset(settings, refresh)
    dataset.split(settings.holdout, overlap=2)  # a hole in a small extract does not stop a look
    summary = dataset.summary()
    if out is not None:
        write_dataset(out, dataset)
        summary["out"] = str(out)
    return Outcome(summary, [data_table(summary)])
