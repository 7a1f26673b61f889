"""Settings of the user's that were not meant for qpg."""

import os
import subprocess
import sys
from pathlib import Path


def test_a_notebooks_backend_and_a_wish_for_latex_change_nothing():
    Path("matplotlibrc").write_text("text.usetex: True\nbackend: pgf\n")
    command = [sys.executable, "-m", "qpg_cli", "reproduce", "figure-2"]
    notebook = os.environ | {"MPLBACKEND": "module://matplotlib_inline.backend_inline"}
    ran = subprocess.run(command, env=notebook, capture_output=True, text=True)
    assert ran.returncode == 0 and "Warning" not in ran.stderr, ran.stderr
    assert len(list(Path("runs").rglob("*.png"))) == 1
