"""The best fit that was found for each limit on the squeezing."""

from typing import NamedTuple

import numpy as np

from qpg_cli.families.registry import family
from qpg_cli.optics import Floats
from qpg_cli.optics.circuit import Circuit

HARDWARE_DB = {1.0: "silicon nitride", 4.9: "lithium niobate", 15.0: "bulk optics"}
# Up to so many modes, the limits that are tried besides the hardware's.
_BETWEEN_DB = {30: (2.0, 3.0, 4.0, 6.0, 7.0, 8.5, 10.0, 12.5), 120: (3.0, 7.0, 10.0), 250: (10.0,)}


class Allowance(NamedTuple):
    squeezing_db: float
    mse_full: float


class Budget(NamedTuple):
    allowances: list[Allowance]
    exact_db: float | None
    method: str


def squeezing_budget(circuit: Circuit, target: Floats) -> Budget:
    between = next((limits for most, limits in _BETWEEN_DB.items() if circuit.modes <= most), ())
    limits = sorted([*HARDWARE_DB, *between])
    budget = family(circuit.ansatz).squeezing_budget(circuit, target, limits)
    found = budget.mse_full | {0.0: float(np.mean((np.eye(circuit.modes) - target) ** 2))}
    # Whatever one limit allows, a higher one allows too.
    best = np.minimum.accumulate([found[db] for db in sorted(found)]).tolist()
    return Budget(list(map(Allowance, sorted(found), best)), budget.exact_db, budget.method)
