"""The command line of an exported script."""

import argparse
import json
import sys
from collections.abc import Sequence

import numpy as np

from qpg_cli.interop.standalone.replay import MOST_MODES_GATE_BY_GATE, replay
from qpg_cli.interop.standalone.simulators import SIMULATORS, Operation, installed_simulators

_MOST_NORM_ERROR = 1e-10


def read_gates(table: str) -> list[Operation]:
    """
    >>> read_gates("# mesh\\nbeamsplitter 0 1 0.5")
    [('beamsplitter', (0, 1), 0.5)]
    """
    rows = (line.split() for line in table.splitlines() if line and not line.startswith("#"))
    return [(kind, tuple(map(int, modes)), float(value)) for kind, *modes, value in rows]


def main(assets: Sequence[str], scale: Sequence[float], shift: Sequence[float], table: str) -> None:
    parser = argparse.ArgumentParser(description="Print the circuit's exact moments as JSON.")
    parser.add_argument("--simulator", choices=SIMULATORS, help="default: the first installed")
    parser.add_argument(
        "--every-gate",
        action="store_true",
        help=f"past {MOST_MODES_GATE_BY_GATE} modes too, apply the beam splitters one by one",
    )
    options = parser.parse_args()
    wanted = [options.simulator] if options.simulator else list(SIMULATORS)
    packages = [package for package in installed_simulators() if package in wanted]
    if not packages:
        parser.error(f"this needs a simulator: pip install {' or '.join(wanted)}")
    simulator = SIMULATORS[packages[0]]()
    merge = len(assets) > MOST_MODES_GATE_BY_GATE and not options.every_gate
    found = replay(simulator, read_gates(table), len(assets), merge)
    if not found.norm_error <= _MOST_NORM_ERROR:
        sys.exit(
            f"{simulator.name} cannot hold this state in Fock space: its total probability is off "
            f"by {found.norm_error:.1e}, so the moments would be wrong."
        )
    deviation = np.sqrt(found.covariance.diagonal())
    result = {
        "simulator": f"{simulator.name} {simulator.version}",
        "method": found.method,
        "assets": assets,
        "mean": shift,
        "standard_deviation": (deviation * scale).tolist(),
        "correlation": (found.covariance / np.outer(deviation, deviation)).tolist(),
        "homodyne_covariance": found.covariance.tolist(),
    }
    print(json.dumps(result, allow_nan=False))
