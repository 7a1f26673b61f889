"""A second run does what is missing, and only for the same settings and data."""

import shutil
from pathlib import Path

import pytest

from qpg_cli.sweeps import plan
from qpg_cli.workflows import sweep_cell
from qpg_cli.workflows.sweep import sweep
from tests.support.markets import price_table
from tests.support.processes import contents, results

WINDOWS = ["sweep.windows={length: 100, step: 40}", "circuit.ansatz=pairs"]
FIRST = Path("runs/prices/v001")


def counts(outcome):
    return [outcome.summary[key] for key in ("trained", "reused", "failed")]


def test_a_finished_sweep_writes_nothing_and_says_so(qpg, prices):
    sweep(prices, WINDOWS)
    before = {path: path.stat().st_mtime_ns for path in Path("runs").rglob("*")}
    result = qpg("sweep", prices, settings=WINDOWS)
    assert result.status == 0 and "All 5 cells were already finished" in result.stderr
    assert before == {path: path.stat().st_mtime_ns for path in Path("runs").rglob("*")}


def test_missing_and_damaged_cells_are_made_again_and_keep_their_samples(qpg, prices):
    sweep(prices, WINDOWS)
    qpg("sample", FIRST / "cells/002", "-n", 5)
    whole, sound = results(FIRST), contents(FIRST / "cells/005")
    shutil.rmtree(FIRST / "cells/001")
    (FIRST / "cells/002/parameters.json").write_text("")
    (FIRST / "cells/003/run.json").write_text("{")
    shutil.copytree(FIRST / "cells/005", FIRST / "cells/004", dirs_exist_ok=True)
    assert counts(sweep(prices, WINDOWS)) == [4, 1, 0]
    assert results(FIRST) == whole and contents(FIRST / "cells/005") == sound

    (FIRST / "summary.csv").unlink()
    assert counts(sweep(prices, WINDOWS)) == [0, 5, 0]
    assert results(FIRST) == whole


def test_a_cell_that_crashes_is_recorded_and_tried_again(prices, monkeypatch):
    fit = sweep_cell.fit_model

    def short_of_memory(config, dataset):
        if str(dataset.dates[0]).startswith("2020-01"):
            raise MemoryError("no room")
        return fit(config, dataset)

    with monkeypatch.context() as patch:
        patch.setattr(sweep_cell, "fit_model", short_of_memory)
        outcome = sweep(prices, WINDOWS)
    assert counts(outcome) == [4, 0, 1] and not outcome.passed
    assert outcome.summary["rows"][0]["error"] == "MemoryError: no room"
    assert counts(sweep(prices, WINDOWS)) == [1, 4, 0]


@pytest.mark.parametrize("change", ["setting", "windows", "data", "version"])
def test_any_change_starts_a_new_version(prices, monkeypatch, change):
    sweep(prices, WINDOWS)
    before = contents(FIRST)
    more = {"setting": ["circuit.ansatz=single"], "windows": ["sweep.windows.length=101"]}
    if change == "data":
        table = price_table()
        table.iloc[150, 1] *= 1 + 1e-12
        table.to_csv(prices)
    if change == "version":
        monkeypatch.setattr(plan, "__version__", "99")
    outcome = sweep(prices, WINDOWS + more.get(change, []))
    assert outcome.summary["run"].endswith("v002") and counts(outcome) == [5, 0, 0]
    assert contents(FIRST) == before


def test_the_matching_version_is_resumed_from_its_own_copy_of_the_data(prices):
    sweep(prices, [*WINDOWS, "sweep.grid.circuit.transmission=[1, 9e-1]"])
    sweep(prices, WINDOWS)
    prices.unlink()
    shutil.rmtree(FIRST / "cells/007")
    outcome = sweep(FIRST)
    assert outcome.summary["run"] == str(FIRST) and counts(outcome) == [1, 9, 0]
