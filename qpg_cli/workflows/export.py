"""`qpg export`."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from qpg_cli import progress
from qpg_cli.errors import InputError
from qpg_cli.files.atomic import write_text
from qpg_cli.files.tables import write_rows
from qpg_cli.interop.blackbird import blackbird_text, caveats
from qpg_cli.interop.settings_sheet import HEADER, settings_rows
from qpg_cli.optics.gates import mode_count
from qpg_cli.reporting.content import Table
from qpg_cli.store.outputs import checked_output
from qpg_cli.store.runs import DEFAULT_RUNS_DIR
from qpg_cli.workflows.outcome import Outcome
from qpg_cli.workflows.references import RunLike, open_run

_FORMATS = {".xbb": "Blackbird", ".py": "Python script", ".csv": "settings sheet"}


def export(
    run: RunLike,
    out: str | Path,
    overrides: Sequence[str] = (),
    runs_dir: str | Path = DEFAULT_RUNS_DIR,
) -> Outcome:
    """Write the circuit in the format that the suffix of `out` names."""
    run = open_run(run, runs_dir, overrides)
    path = checked_output(out, tuple(_FORMATS), run)
    model = replace(run.model, circuit=run.model.circuit.as_set())
    suffix, notes = path.suffix.lower(), []
    with progress.task("Exporting"):
        if suffix == ".xbb":
            write_text(path, blackbird_text(model))
            notes = caveats(model)
        elif suffix == ".py":
            from qpg_cli.interop.script import script_text  # late: it imports SciPy

            _check_script_name(path)
            write_text(path, script_text(model))
        else:
            write_rows(path, HEADER, settings_rows(model))
    circuit = model.circuit
    if circuit is not run.model.circuit:
        notes.append(
            "These settings make up for the calibrated chip's errors, so on any other chip, or in "
            "a simulator, they do not give the run's correlations."
        )
    modes = mode_count(circuit.columns())
    summary = {
        "out": str(path),
        "format": suffix[1:],
        "modes": modes,
        "squeezing_db": circuit.squeezing_db,
        "notes": notes,
    }
    rows = [("Format", _FORMATS[suffix]), ("Modes", f"{modes:,}, {circuit.modes:,} measured")]
    return Outcome(summary, [Table("Export", (), rows)], notes).about(run)


def _check_script_name(path: Path) -> None:
    if path.stem in ("piquasso", "strawberryfields", "blackbird", "numpy", "scipy"):
        raise InputError(
            f"A script called {path.name} would import itself in place of {path.stem}. "
            f"Name it {path.stem}_circuit.py, for example."
        )
