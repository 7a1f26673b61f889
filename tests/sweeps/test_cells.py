"""What a sweep's cells are, and what is said of each."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from qpg_cli.sweeps import plan
from tests.support.markets import price_table

PAIRS = "circuit.ansatz=pairs"


def summary(result):
    return pd.read_csv(json.loads(result.stdout)["summary"], dtype={"cell": str})


def test_each_cell_of_a_grid_is_the_run_that_train_and_evaluate_would_make(qpg, prices):
    grid = "sweep.grid={circuit.kappa: [0, 1e-2], circuit.bounds.squeezing: [[0, 0.1], [0, 1.5]]}"
    table = summary(qpg("sweep", prices, "--json", settings=[grid]))
    assert table["circuit.kappa"].tolist() == [0, 0, 0.01, 0.01]
    assert table["circuit.bounds.squeezing"].tolist() == ["[0, 0.1]", "[0, 1.5]"] * 2
    assert (table["mse_full"] < 1e-20).tolist() == [False, True] * 2

    settings = ["circuit.kappa=0.01", "circuit.bounds.squeezing=[0,0.1]"]
    alone = Path(qpg("train", prices, "--json", settings=settings).json["run"])
    cell = Path("runs/prices/v001/cells/003")
    for file in ("parameters.json", "config.yaml", "data.csv"):
        assert (cell / file).read_bytes() == (alone / file).read_bytes()
    evaluated = qpg("evaluate", "prices/v001/cells/003", "--json").json
    for key in ("mse_full", "squeezing_db", "tvd_mean", "ks_mean", "log_likelihood"):
        assert table[key][2] == pytest.approx(evaluated[key], rel=1e-9)


def test_windows_are_fitted_to_their_own_rows_and_scored_on_the_next(qpg, prices):
    settings = ["sweep.windows={length: 100, step: 60, horizon: 19}", "sample.shots=1e5", PAIRS]
    table = summary(qpg("sweep", prices, "--json", settings=settings))
    returns = np.log(pd.read_csv(prices, index_col=0)).diff().dropna()
    assert len(table) == 4  # the last one ends on the last of the 299 returns
    for row, start in zip(table.itertuples(), range(0, 181, 60), strict=True):
        window, following = returns[start : start + 100], returns[start + 100 : start + 119]
        assert (row.window_start, row.window_end) == (window.index[0], window.index[-1])
        assert row.scored_until == following.index[-1]
        fitted = pd.read_csv(
            f"runs/prices/v001/cells/{row.cell}/correlation_model.csv", index_col=0
        )
        np.testing.assert_allclose(fitted, window.corr(), atol=1e-12)

        normal = stats.multivariate_normal(window.mean(), window.cov(), seed=1)
        assert row.log_likelihood == pytest.approx(normal.logpdf(following).mean())
        assert row.log_likelihood_normal == pytest.approx(row.log_likelihood)
        errors = (following.corr() - window.corr()).to_numpy()
        assert row.held_out_mse == pytest.approx(np.mean(errors**2))
        losses = -np.expm1(normal.rvs(10**5)).mean(axis=1)
        assert row.var_95 == pytest.approx(np.quantile(losses, 0.95), rel=0.03)
        assert row.breaches_95 == (-np.expm1(following).mean(axis=1) > row.var_95).sum()


def test_a_kerr_circuit_is_scored_beside_a_student_t_as_in_evaluate(qpg, prices):
    settings = ["sweep.windows={length: 279, horizon: 20}", "circuit.kappa=0.01"]
    (row,) = qpg("sweep", prices, "--json", settings=settings).json["rows"]
    held_out = qpg("evaluate", "prices/v001/cells/001", "--json").json["scores"]["held_out"]
    for name, suffix in (("circuit", ""), ("normal", "_normal"), ("student_t", "_student_t")):
        expected = held_out["models"][name]["log_likelihood"]
        assert row[f"log_likelihood{suffix}"] == pytest.approx(expected)


def test_windows_of_undated_values_are_named_by_row(qpg):
    price_table(30).diff().dropna().to_csv("flows.csv", index=False)
    settings = ["data.kind=values", "sweep.windows={length: 20, step: 4}", PAIRS]
    table = summary(qpg("sweep", "flows.csv", "--json", settings=settings))
    assert table[["window_start", "window_end"]].to_numpy().tolist() == [[1, 20], [5, 24], [9, 28]]


def test_a_bad_value_fails_its_own_cell_only(qpg, prices):
    grid = "sweep.grid.circuit.transmission=[1, 7, [1, 0.5], =1+1, 0.9]"
    result = qpg("sweep", prices, "--json", settings=[grid])
    table = summary(result)
    assert result.status == 1 and "3 of 5 cells failed" in result.stderr
    assert table["status"].tolist() == ["complete", "failed", "failed", "failed", "complete"]
    assert "circuit.transmission" in table["error"][1] and "3 modes" in table["error"][2]
    assert table["circuit.transmission"][3] == "'=1+1"
    qpg("sample", "runs/prices/v001/cells/002").refused("failed")


def test_a_window_without_a_correlation_fails_alone(qpg):
    table = price_table(61).diff().dropna()
    table.iloc[:20, 0] = 0
    table.to_csv("halted.csv")
    settings = ["data.kind=values", "sweep.windows={length: 20, step: 20}", PAIRS]
    result = qpg("sweep", "halted.csv", "--json", settings=settings)
    assert summary(result)["status"].tolist() == ["failed", "complete", "complete"]


def test_each_distinct_table_is_read_once_and_no_path_is_stored(qpg, tmp_path, monkeypatch):
    Path("study").mkdir()
    for seed, name in enumerate("ab"):
        price_table(seed=seed).to_csv(f"study/{name}.csv")
    Path("study/files.yaml").write_text(
        "sweep:\n  grid:\n    data.path: [a.csv, b.csv, absent.csv]\n    data.holdout: [0, 0.2]\n"
        "circuit: {ansatz: pairs}\n"
    )
    read, load = [], plan.load_dataset
    monkeypatch.setattr(
        plan, "load_dataset", lambda data: read.append(data.path.name) or load(data)
    )
    table = summary(qpg("sweep", tmp_path / "study/files.yaml", "--json"))
    assert read == ["a.csv", "b.csv", "absent.csv"]
    assert table["data.path"][::2].tolist() == read
    assert table["status"].tolist() == ["complete"] * 4 + ["failed"] * 2
    assert table["squeezing_db"].nunique() == 4
    for path in Path("runs").rglob("*.*"):
        assert str(tmp_path).encode() not in path.read_bytes(), path


def test_set_replaces_and_removes_keys_of_a_files_grid(qpg):
    settings = ["sweep.grid.circuit.transmission=0.9,0.8", "sweep.grid.circuit.bounds.squeezing="]
    table = summary(qpg("sweep", "squeezing-loss-scan", "--json", settings=settings))
    assert table.columns[:3].tolist() == ["cell", "circuit.transmission", "status"]
    assert table["circuit.transmission"].tolist() == [0.9, 0.8]


def test_a_swept_key_that_changes_nothing_is_pointed_out(qpg, prices):
    result = qpg("sweep", prices, settings=["sweep.grid.train.gamma=[1, 2]"])
    assert result.status == 0 and "Unused" in result.stderr and "train.gamma" in result.stderr


MANY = f"[{','.join(map(str, range(2, 402)))}]"


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ([], ["nothing to sweep"]),
        (["sweep.grid.circuit.kapa=[0,1]"], ["circuit.kapa", "circuit.kappa"]),
        (["sweep.grid.name=[a,b]"], ["cannot vary name"]),
        (["sweep.grid=[0,1]"], ["sweep.grid", "circuit.kappa"]),
        (["sweep.grid.circuit.kappa=[]"], ["no values"]),
        (["sweep.grid.circuit.kappa=[0.1,1e-1]"], ["repeats 0.1"]),
        (["sweep.grid={circuit.kappa: [0], circuit: {kappa: [1]}}"], ["twice"]),
        (["sweep.grid={train.init: [{kind: fixed}], train.init.kind: [fixed]}"], ["both"]),
        (["sweep.grid.circuit.kappa=[0,1]", "circuit.kappa=2"], ["undone"]),
        (["sweep.grid.circuit.kappa=[x,y]"], ["circuit.kappa", "'x'"]),
        ([f"sweep.grid.sample.seed={MANY}", f"sweep.grid.evaluate.bins={MANY}"], ["100,000"]),
        (["sweep.grid={data: {path: [a.csv]}}"], ["dotted key"]),
        (["sweep.windows.length=300"], ["300", "299"]),
        (["sweep.windows.step=5"], ["sweep.windows.length"]),
        (["sweep.windows={length: 50, horizon: 5}", "data.holdout=0.1"], ["Keep one"]),
    ],
)
def test_a_bad_sweep_is_refused_before_any_work(qpg, prices, settings, words):
    qpg("sweep", prices, settings=settings).refused(*words)
    assert not Path("runs").exists()


@pytest.mark.parametrize(
    ("name", "cells"), [("kappa-scan", 9), ("squeezing-loss-scan", 28), ("rolling-window", 2)]
)
def test_the_shipped_sweeps_run(qpg, name, cells):
    sooner = ["data.end=2005-11-01"] * (name == "rolling-window")
    assert qpg("sweep", name, "--json", settings=sooner).json["trained"] == cells
    qpg("sample", name).refused("is a sweep", "cells")


def test_train_says_that_it_ignores_the_sweep(qpg):
    result = qpg("train", "kappa-scan")
    assert result.status == 0 and "sweep section was unused" in result.stderr
    assert "sweep" not in Path("runs/kappa-scan/v001/config.yaml").read_text()


def test_a_sweep_says_its_ansatz_and_weights_and_scores_rows_with_holes(qpg):
    table = price_table(120)
    table.iloc[[30, 110], 1] = np.nan
    table.to_csv("holes.csv")
    settings = ["sweep.windows={length: 99, horizon: 20}", "evaluate.weights={A: 2, B: -1}"]
    result = qpg("sweep", "holes.csv", settings=[*settings, "circuit.kappa=0"])
    assert "weights A 2, B -1" in result.stdout and "The ansatz is pairs" in result.stderr
    (row,) = pd.read_csv("runs/holes/v001/summary.csv").itertuples()
    assert row.log_likelihood == pytest.approx(row.log_likelihood_normal) and row.var_95 > 0
    assert "correlation: sample" in Path("runs/holes/v001/cells/001/config.yaml").read_text()
