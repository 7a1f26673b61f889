import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from qpg_cli.store.runs import new_run
from qpg_cli.workflows.list_runs import list_runs
from qpg_cli.workflows.train import train
from tests.support.markets import price_table


def trained(*settings, source="prices.csv"):
    return Path(train(source, ["circuit.ansatz=pairs", *settings]).summary["run"])


def rewrite(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


DAMAGE = {
    "parameters.json is missing": lambda run: (run / "parameters.json").unlink(),
    "data.csv is empty": lambda run: (run / "data.csv").write_text(""),
    "config.yaml has 9 bytes": lambda run: (run / "config.yaml").write_text("name: pri"),
    "run.json is missing": lambda run: (run / "run.json").unlink(),
    "run.json cannot": lambda run: (run / "run.json").write_bytes(b"\xff{"),
    "run.json cannot be": lambda run: (run / "run.json").write_text("[]"),
    "run.json cannot be read": lambda run: rewrite(run / "run.json", fit=3),
    "metrics.json cannot be read": lambda run: (run / "metrics.json").write_text('{"tvd'),
}


def test_list_names_the_damage_and_still_shows_the_rest(qpg, prices):
    sound = trained()
    for number, harm in enumerate(DAMAGE.values(), 2):
        harm(shutil.copytree(sound, sound.with_name(f"v{number:03d}")))
    rewrite(shutil.copytree(sound, Path("runs/z/v001")) / "run.json", format_version=99)
    Path("runs/z/v002").mkdir()
    Path("runs/notes.txt").write_text("not a run")
    first, *damaged, newer, empty = qpg("list", "--json").json["runs"]
    assert [run["status"] for run in (first, newer, empty)] == [
        "complete",
        "too new",
        "interrupted",
    ]
    for run, words in zip(damaged, DAMAGE, strict=True):
        assert run["status"] == "damaged" and words in run["note"]
    assert qpg("list").stdout.count("damaged") == len(DAMAGE)


def test_list_shows_metrics_of_trainings_evaluations_and_checks(qpg, prices, monkeypatch):
    monkeypatch.setattr("qpg_cli.reporting.canvas.rendered", lambda *_, **__: b"not drawn")
    trained("circuit.bounds.squeezing=[0,0.1]")
    evaluated = qpg("run", prices, "--json", settings=["circuit.ansatz=pairs"]).json
    with new_run(Path("runs"), "z", "kerr-check") as (_, record):
        record |= {"metrics": {"max_residual": 0.5, "other": 1}, "passed": False}
        assert qpg("list", "z", "--json").json["runs"][0]["status"] == "running"
    bounded, run, check = qpg("list", "--json").json["runs"]
    assert bounded["mse_full"] > 1e-3 and bounded["tvd_mean"] is None
    for key in ("mse_full", "squeezing_db", "tvd_mean", "ks_mean", "log_likelihood"):
        assert run[key] == evaluated[key]
    assert (check["max_residual"], check["note"]) == (0.5, "a check failed")


def test_list_shows_a_sweep_and_its_cells(qpg, prices):
    qpg("sweep", prices, settings=["sweep.windows={length: 100, step: 99}", "circuit.ansatz=pairs"])
    assert "3 cells" in qpg("list").stdout
    cells = qpg("list", "prices/v001", "--json").json["runs"]
    assert [Path(cell["run"]).name for cell in cells] == ["001", "002", "003"]
    shutil.rmtree(cells[1]["run"])
    assert qpg("list", "--json").json["runs"][0]["status"] == "damaged"
    qpg("list", "prises").refused("prices")


def test_list_of_nothing_makes_nothing(qpg):
    assert qpg("list", "--json").json == {"runs": []}
    assert not Path("runs").exists()


def test_list_imports_nothing_heavy(prices):
    trained()
    code = "import sys; from qpg_cli.workflows.list_runs import *; list_runs(); print(*sys.modules)"
    imported = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "qpg_cli.store.listing" in imported
    assert not {"numpy", "pydantic", "pandas", "yaml"} & set(imported)


def test_compare_shows_only_what_differs(qpg, prices):
    runs = [trained(f"circuit.transmission={value}", "sample.seed=7") for value in (1, 0.8125)]
    compared = qpg("compare", runs[0], "prices", "--json").json
    assert compared["differing"] == ["circuit.transmission"]
    lossless, lossy = compared["runs"]
    assert lossy["settings"] == {"circuit.transmission": 0.8125}
    assert lossy["squeezing_db"] > lossless["squeezing_db"]
    for count in (1, 3):  # side by side, and a row a run
        shown = qpg("compare", *runs * count).stdout
        assert "0.8125" in shown and "MSE_full" in shown and "sample.seed" not in shown


@pytest.mark.parametrize(
    ("table", "differing"),
    [
        (price_table(), []),
        (price_table(seed=1), ["data.source", "data.sha256"]),
        (price_table()[:200], ["data.source", "data.last_date"]),
    ],
)
def test_compare_tells_data_apart_by_its_rows(qpg, prices, table, differing):
    table.to_csv("other.csv")
    result = qpg("compare", trained(), trained(source="other.csv"), "--json")
    assert result.json["differing"] == differing


def test_compare_refuses_a_damaged_run(qpg, prices):
    sound, damaged = trained(), trained()
    (damaged / "config.yaml").unlink()
    qpg("compare", sound, damaged).refused("damaged", "config.yaml")


def test_compare_explains_one_run_and_a_mistyped_version(qpg, prices):
    trained()
    assert "This is one run" in qpg("compare", "prices").stderr
    qpg("compare", "prices/v1", "prices/v001").refused("no run directory", "qpg list")


def test_a_narrow_terminal_gets_fewer_columns(prices):
    trained()
    (narrow,), (wide,) = (list_runs(width=width).tables for width in (80, 200))
    assert narrow.columns == ["Run", "Command", "Status", "MSE_full", "Squeezing (dB)", "Note"]
    assert narrow.rows[0][2] == "complete" and "--json" in narrow.caption
    assert wide.columns == list_runs().tables[0].columns and not wide.caption
