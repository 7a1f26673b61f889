"""The command line of an exported script."""

import argparse
import json
import sys
from collections.abc import Sequence

import numpy as np

from qpg_cli.interop.standalone.circuit_data import CannotReplay, Setup
from qpg_cli.interop.standalone.replay import is_wide, replay
from qpg_cli.interop.standalone.simulators import SIMULATORS, Operation, installed_simulators

_MOST_NORM_ERROR = 1e-10


def read_gates(table: str) -> list[Operation]:
    """
    >>> read_gates("# mesh\\nbeamsplitter 0 1 0.5")
    [('beamsplitter', (0, 1), 0.5)]
    """
    rows = (line.split() for line in table.splitlines() if line and not line.startswith("#"))
    return [(kind, tuple(map(int, modes)), float(value)) for kind, *modes, value in rows]


def read_matrix(table: str) -> np.ndarray | None:
    rows = [line.split() for line in table.splitlines() if line]
    return np.array(rows, float) if rows else None


def main(
    assets: Sequence[str], scale: Sequence[float], shift: Sequence[float], setup: Setup
) -> None:
    parser = argparse.ArgumentParser(description="Print the circuit's moments as JSON.")
    parser.add_argument("--simulator", choices=SIMULATORS, help="default: the first installed")
    parser.add_argument(
        "--every-gate",
        action="store_true",
        help="apply the beam splitters one by one, even in a wide mesh",
    )
    options = parser.parse_args()
    wanted = [options.simulator] if options.simulator else list(SIMULATORS)
    packages = [package for package in installed_simulators() if package in wanted]
    if not packages:
        parser.error(f"this needs a simulator: pip install {' or '.join(wanted)}")
    simulator = SIMULATORS[packages[0]]()
    try:
        found = replay(simulator, setup, is_wide(setup) and not options.every_gate)
    except CannotReplay as reason:
        sys.exit(f"{simulator.name} cannot hold this circuit: {reason}.")
    if not found.norm_error <= max(_MOST_NORM_ERROR, found.truncation):
        sys.exit(
            f"{simulator.name} cannot hold this state in Fock space: its total probability is off "
            f"by {found.norm_error:.1e}, so the moments would be wrong."
        )
    deviation = found.deviation
    skewness, kurtosis = (None, None) if found.shape is None else found.shape.tolist()
    result = {
        "simulator": f"{simulator.name} {simulator.version}",
        "method": found.method,
        "assets": assets,
        "mean": (found.mean * scale + shift).tolist(),
        "standard_deviation": (deviation * scale).tolist(),
        "correlation": (found.covariance / np.outer(deviation, deviation)).tolist(),
        "skewness": skewness,
        "excess_kurtosis": kurtosis,
        "homodyne_covariance": found.covariance.tolist(),
        "truncation": found.truncation,
    }
    print(json.dumps(result, allow_nan=False))
