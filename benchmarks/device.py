"""Fits for a device, and the calibration loop, against their targets."""

from pathlib import Path

import pandas as pd

from benchmarks.inputs import real_or_generated
from benchmarks.timing import MISSED, Table, cpu_time, duration
from qpg_cli.workflows.calibrate import calibrate
from qpg_cli.workflows.sample import sample
from qpg_cli.workflows.train import train

_CHIP = ("circuit.ansatz=single", "circuit.splitter_loss_db=0.2")
_BULK = "circuit.device=bulk"
_SHOTS, _ROUNDS = 10**6, 3


def _fit_row(name: str, file: str, assets: int, settings: list[str], most: tuple) -> list[str]:
    path = real_or_generated(file, assets, 250)
    names = pd.read_csv(path, index_col=0, nrows=0).columns[:assets]
    chosen = [*_CHIP, _BULK, f"data.assets=[{', '.join(names)}]", *settings]
    outcome, seconds = cpu_time(train, path, chosen)
    mse, (most_mse, most_seconds) = outcome.summary["mse_full"], most
    return [
        f"{assets} of `{path.name}`{name}",
        f"{mse:.1e}"
        + (f" (under {most_mse:.0e})" + MISSED * (mse >= most_mse) if most_mse else ""),
        f"{outcome.summary['max_residual']:.2g}",
        duration(seconds) + MISSED * (seconds >= most_seconds),
    ]


def fits() -> Table:
    rows = [
        _fit_row("", "five.csv", 5, [], (1e-20, 30)),
        _fit_row("", "twenty.csv", 20, [], (7e-5, 30)),
        _fit_row(", jitter 0.02", "twenty.csv", 20, ["circuit.phase_jitter=0.02"], (1e-4, 30)),
        _fit_row(", depth 10", "twenty.csv", 20, ["circuit.depth=10"], (2e-3, 30)),
        _fit_row(", 0.02 dB", "wide.csv.gz", 100, ["circuit.splitter_loss_db=0.02"], (None, 300)),
    ]
    return Table(("Assets", "MSE_full (target)", "Largest residual", "CPU time"), rows)


def calibration() -> Table:
    rows = []
    for chip in range(3):
        run, residuals = train(real_or_generated("twenty.csv", 20, 250), _CHIP).summary["run"], []
        for number in range(_ROUNDS):
            shots = f"chip-{chip}-round-{number}.npy"
            sample(run, shots=_SHOTS, units="raw", out=shots, chip_errors=0.05, chip_seed=chip)
            summary = calibrate(run, shots).summary
            run, residuals = summary["run"], [*residuals, summary["measured_max_residual"]]
            Path(shots).unlink()
        cells = [f"{residual:.2g}" for residual in residuals]
        rows.append([str(chip), *cells[:-1], cells[-1] + MISSED * (residuals[-1] >= 0.01)])
    return Table(("Chip", *(f"Round {number + 1}" for number in range(_ROUNDS))), rows)
