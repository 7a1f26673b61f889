"""What a calibrated run keeps of its rounds, for the next one to build on."""

import json
from dataclasses import asdict
from pathlib import Path

import numpy as np

from qpg_cli.calibration.estimation import Round
from qpg_cli.calibration.measurement import Measurement
from qpg_cli.store.parameters import write_parameters
from qpg_cli.store.runs import reading
from qpg_cli.store.trained import TrainedRun

ROUNDS_FILE = "calibration.json"


def write_rounds(directory: Path, rounds: tuple[Round, ...]) -> None:
    write_parameters(directory / ROUNDS_FILE, {"rounds": [asdict(one) for one in rounds]})


def read_rounds(run: TrainedRun) -> list[Round]:
    if ROUNDS_FILE not in run.record["files"]:
        return []
    with reading(run.directory, ROUNDS_FILE) as path:
        rounds = []
        for stored in json.loads(path.read_bytes())["rounds"]:
            measured = stored["measured"] | {
                "covariance": np.array(stored["measured"]["covariance"])
            }
            rounds.append(Round(np.array(stored["settings"]), Measurement(**measured)))
        return rounds
