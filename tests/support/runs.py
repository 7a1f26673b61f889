"""Runs that were wrong from the start, which no checksum can notice."""

import json
from pathlib import Path

from qpg_cli.store.runs import manifest


def resealed(run):
    """Make `run.json` vouch for the run's files as they now are."""
    path = Path(run, "run.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | manifest(Path(run))))
    return run
