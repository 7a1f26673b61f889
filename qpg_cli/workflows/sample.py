"""`qpg sample`."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from qpg_cli import progress
from qpg_cli.calibration.rehearsal import rehearsal
from qpg_cli.model import Model
from qpg_cli.optics import Floats
from qpg_cli.reporting.content import Cell, Table, cell_text
from qpg_cli.risk.conditions.conditional import ConditionalSampler
from qpg_cli.risk.conditions.event import Event
from qpg_cli.store.outputs import checked_output
from qpg_cli.store.runs import DEFAULT_RUNS_DIR
from qpg_cli.store.samples import SUFFIXES, store_samples, write_samples
from qpg_cli.workflows.outcome import Outcome
from qpg_cli.workflows.references import RunLike, open_run


def sample(
    run: RunLike,
    overrides: Sequence[str] = (),
    runs_dir: str | Path = DEFAULT_RUNS_DIR,
    shots: int | None = None,
    seed: int | None = None,
    units: str = "data",
    out: str | Path | None = None,
    given: Sequence[str] = (),
    chip_errors: float | None = None,
    chip_seed: int | None = None,
) -> Outcome:
    """Stream homodyne samples to `out`, or into the run. Shots and seed default to the run's.

    Every sample meets all the conditions in `given`, such as "AAPL<-0.05", which are in `units`.
    `chip_errors`, in rad, imitates the imperfect chip that `chip_seed` picks.
    """
    options = {"shots": shots, "seed": seed}
    chosen = [f"sample.{key}={value}" for key, value in options.items() if value is not None]
    run = open_run(run, runs_dir, [*overrides, *chosen])
    config = run.settings.sample
    model, rng = run.model, np.random.default_rng(config.seed)
    settings: dict[str, Any] = {"shots": config.shots, "seed": config.seed, "units": units}
    if chip_errors is not None or chip_seed is not None:
        settings |= {"chip_errors": chip_errors, "chip_seed": chip_seed or 0}
        model, rng = rehearsal(model, chip_errors, chip_seed or 0, config.seed)
    path = None if out is None else checked_output(out, SUFFIXES, run)
    sampler = None
    if given:
        event = Event.parse([given] if isinstance(given, str) else given, model.assets, units)
        settings["given"] = event.conditions(model.assets)
        sampler = ConditionalSampler(model, event, config.shots, rng, units)
    blocks = sampler.blocks() if sampler else model.sample_blocks(config.shots, rng, units)
    blocks = _counted(blocks, config.shots)
    if path:
        write_samples(path, model.assets, config.shots, blocks)
    else:
        path = store_samples(run.directory, settings, model.assets, blocks)

    summary = {"samples": str(path), **settings}
    rows: list[tuple[str, Cell]] = [("Shots", config.shots), ("Seed", str(config.seed))]
    rows.append(("Units", _meaning(units, model)))
    if chip_errors is not None:
        rows.append(("Imitated chip", f"{chip_seed or 0}, with errors of {chip_errors:g} rad"))
    if sampler:
        summary |= sampler.summary()
        rows += [("Given", " and ".join(settings["given"])), ("Probability", _odds(sampler))]
    return Outcome(summary, [Table("Samples", (), rows)]).about(run)


def _odds(sampler: ConditionalSampler) -> str:
    error = f"standard error {sampler.standard_error:.2g}" if sampler.standard_error else "exact"
    return f"{sampler.probability:.4g} ({error}): 1 row in {cell_text(1 / sampler.probability)}"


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
