"""`qpg sample`."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from qpg_cli import progress
from qpg_cli.model import Model
from qpg_cli.optics import Floats
from qpg_cli.reporting.content import Table
from qpg_cli.store.files import checked_output, write_json
from qpg_cli.store.runs import DEFAULT_RUNS_DIR, digest
from qpg_cli.store.samples import SUFFIXES, write_samples
from qpg_cli.store.trained import TrainedRun
from qpg_cli.workflows.outcome import Outcome
from qpg_cli.workflows.references import RunLike, adjusted_config, open_run


def sample(
    run: RunLike,
    overrides: Sequence[str] = (),
    runs_dir: str | Path = DEFAULT_RUNS_DIR,
    shots: int | None = None,
    seed: int | None = None,
    units: str = "data",
    out: str | Path | None = None,
) -> Outcome:
    """Stream homodyne samples to `out`, or into the run. Shots and seed default to the run's."""
    run = open_run(run, runs_dir, overrides)
    given = {"shots": shots, "seed": seed}
    chosen = [f"sample.{key}={value}" for key, value in given.items() if value is not None]
    config = adjusted_config(run, [*overrides, *chosen], ("sample.", "evaluate.")).sample
    settings = {"shots": config.shots, "seed": config.seed, "units": units}
    blocks = run.model.sample_blocks(config.shots, np.random.default_rng(config.seed), units)
    path = _place_in_run(run, settings) if out is None else checked_output(Path(out), SUFFIXES)
    write_samples(path, run.model.assets, config.shots, _counted(blocks, config.shots))
    meaning = _meaning(units, run.model)
    table = Table(
        "Samples", (), [("Shots", config.shots), ("Seed", str(config.seed)), ("Units", meaning)]
    )
    return Outcome({"run": str(run.directory), "samples": str(path), **settings}, [table])


def _place_in_run(run: TrainedRun, settings: dict[str, Any]) -> Path:
    """The first settings keep `samples.csv`. Others go under `samples/`, so none is replaced."""
    if run.claim("samples.json", settings):
        return run.directory / "samples.csv"
    path = run.directory / "samples" / f"{digest(settings)}.csv"
    write_json(path.with_suffix(".json"), settings)
    return path


def _counted(blocks: Iterable[Floats], shots: int) -> Iterator[Floats]:
    with progress.task("Sampling", shots) as advance:
        for block in blocks:
            yield block
            advance(len(block))


def _meaning(units: str, model: Model) -> str:
    of_data = {"values": "the data's own", "correlation": "standard deviations"}
    return {
        "data": of_data.get(model.kind, "log returns"),
        "simple": "simple returns",
        "standard": "standard deviations",
        "raw": "homodyne outcomes; the vacuum has variance 1",
    }[units]
