"""The best fit that was found for each limit on the squeezing."""

import math
from typing import NamedTuple

import numpy as np

from qpg_cli.explanation.parts import platforms_as_lossy
from qpg_cli.families.registry import family
from qpg_cli.optics import Floats
from qpg_cli.optics.circuit import Circuit
from qpg_cli.optics.device import PLATFORMS

# Up to so many modes, the limits that are tried besides the hardware's.
_BETWEEN_DB = {30: (2.0, 3.0, 4.0, 6.0, 7.0, 8.5, 10.0, 12.5), 120: (3.0, 7.0, 10.0), 250: (10.0,)}


class Allowance(NamedTuple):
    """With tails, it adds the outputs' mean excess kurtosis and the change in nats a row."""

    squeezing_db: float
    mse_full: float
    excess_kurtosis: float | None = None
    log_likelihood_change: float | None = None


class Budget(NamedTuple):
    """`excess_kurtosis` is that of the circuit as trained. `hardware` names platforms by dB."""

    allowances: list[Allowance]
    exact_db: float | None
    method: str
    excess_kurtosis: float | None
    hardware: dict[float, str]


def _hardware_levels(circuit: Circuit) -> dict[float, str]:
    """A platform's squeezing at the source counts only for a circuit that allows for its loss."""
    as_lossy, levels = platforms_as_lossy(circuit), {}
    for name, platform in PLATFORMS.items():
        db = platform.squeezing_db if name in as_lossy else platform.measured_db
        levels[db] = "bulk optics" if name == "bulk" else name.replace("-", " ")
    return levels


def squeezing_budget(circuit: Circuit, target: Floats, outcomes: Floats | None = None) -> Budget:
    """It has no allowances if the family cannot say without training again."""
    between = next((limits for most, limits in _BETWEEN_DB.items() if circuit.modes <= most), ())
    hardware = _hardware_levels(circuit)
    limits = sorted({*hardware, *between})
    budget = family(circuit.ansatz).squeezing_budget(circuit, target, limits, outcomes)
    kurtosis, likelihood = budget.excess_kurtosis or {}, budget.log_likelihood or {}
    found = dict(budget.mse_full)
    if found and not kurtosis:  # with no squeezing, the detectors see the vacuum
        found[0.0] = float(np.mean((np.eye(circuit.modes) - target) ** 2))
    limits = sorted(found)
    # Whatever one limit allows, a higher one allows too.
    best = np.minimum.accumulate([found[db] for db in limits]).tolist()
    change = {db: value - likelihood[math.inf] for db, value in likelihood.items()}
    allowances = [
        Allowance(db, mse, kurtosis.get(db), change.get(db))
        for db, mse in zip(limits, best, strict=True)
    ]
    return Budget(allowances, budget.exact_db, budget.method, kurtosis.get(math.inf), hardware)
