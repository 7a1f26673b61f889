import json
import subprocess
import sys
import zipfile
from pathlib import Path

from hatchling.builders.wheel import WheelBuilder

import qpg_cli


def test_the_wheel_runs_outside_the_checkout(tmp_path):
    checkout = Path(qpg_cli.__file__).parent.parent
    (wheel,) = WheelBuilder(str(checkout)).build(directory=str(tmp_path), versions=["standard"])
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(tmp_path)

    def python(*arguments):
        return subprocess.run(
            [sys.executable, *arguments], capture_output=True, text=True, check=True
        ).stdout

    assert str(tmp_path) in python("-c", "from qpg_cli.resources import DATA; print(DATA)")
    assert json.loads(python("-m", "qpg_cli", "run", "demo", "--json"))["max_residual"] < 1e-8
