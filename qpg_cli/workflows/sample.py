"""`qpg sample`."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from qpg_cli import progress
from qpg_cli.calibration.rehearsal import rehearsal
from qpg_cli.model import Model
from qpg_cli.optics import Floats
from qpg_cli.optics.settings import detector_outputs
from qpg_cli.reporting.content import Cell, Table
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
    stress = None
    if given:
        # Late: conditions need SciPy, which takes longer to load than plain samples to draw.
        from qpg_cli.reporting.stress_tables import stress_tables
        from qpg_cli.risk.conditions.precedents import History
        from qpg_cli.risk.conditions.stress import StressStream

        weights = run.settings.evaluate.portfolio(model.assets)
        history = History.of(run.dataset, run.config.data.holdout)
        stress = StressStream(model, given, config.shots, rng, units, weights, history)
        settings["given"] = stress.event.texts()
        if stress.event.names_portfolio:
            settings["weights"] = dict(zip(model.assets, weights.tolist(), strict=True))
    blocks = stress.blocks() if stress else model.sample_blocks(config.shots, rng, units)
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
    tables = [Table("Samples", (), rows)]
    if stress:
        found = stress.summary()
        summary |= found.as_json()
        tables += stress_tables(found)
    return Outcome(summary, tables).about(run)


def _counted(blocks: Iterable[Floats], shots: int) -> Iterator[Floats]:
    with progress.task("Sampling", shots) as advance:
        for block in blocks:
            yield block
            advance(len(block))


def _meaning(units: str, model: Model) -> str:
    of_data = {"values": "the data's own", "correlation": "standard deviations"}
    is_mapped = detector_outputs(model.circuit) is None
    return {
        "data": of_data.get(model.kind, "log returns"),
        "simple": "simple returns",
        "standard": "standard deviations",
        "raw": "homodyne outcomes"
        + (", mixed by the digital readout" if is_mapped else "; the vacuum has variance 1"),
    }[units]
