"""Samples, shots and absurd numbers under `evaluate --on`: the advice works when followed."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from qpg_cli.errors import InputError
from qpg_cli.workflows.other_data import read_other
from qpg_cli.workflows.references import open_run


@pytest.fixture
def run(qpg, prices):
    qpg("train", prices, settings=["circuit.ansatz=pairs"])
    for units in ("data", "simple", "standard", "raw"):
        qpg("sample", "prices", "-n", 200, "--units", units, "--out", f"{units}.csv")
    return open_run("prices", "runs")


def test_samples_in_any_units_are_the_same_rows(run):
    drawn = pd.read_csv("data.csv").to_numpy()
    for units in ("data", "simple", "standard", "raw"):
        rows = read_other(run, Path(f"{units}.csv"), [], units).observations
        np.testing.assert_allclose(rows, drawn, atol=1e-14)
    for file, kind in (("data.csv", "values"), ("simple.csv", "returns")):
        with pytest.raises(InputError, match=f"data.kind.* to {kind}"):
            read_other(run, Path(file), [])
        rows = read_other(run, Path(file), [f"data.kind={kind}"]).observations
        np.testing.assert_allclose(rows, drawn, atol=1e-14)


def test_shots_are_never_scored_as_returns(qpg, run):
    for kind in ("prices", "returns", "values"):
        refusal = qpg("evaluate", "prices", "--on", "raw.csv", settings=[f"data.kind={kind}"])
        refusal.refused("--units raw")
    scored = qpg("evaluate", "prices", "--on", "raw.csv", "--units", "raw", "--json").json
    expected = run.model.log_density(pd.read_csv("data.csv")).mean()
    assert scored["log_likelihood"] == pytest.approx(expected)


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_values_past_the_range_are_refused_and_those_within_it_are_fitted(qpg, scale):
    values = pd.DataFrame(np.random.default_rng(0).standard_t(5, (80, 2)), columns=["A", "B"])
    (values * scale).to_csv("values.csv", index=False)
    for command in ("run", "train", "fetch"):
        qpg(command, "values.csv", settings=["data.kind=values"]).refused("rescale")
    scale **= 0.59
    (values * scale).to_csv("values.csv", index=False)
    qpg("train", "values.csv", settings=["data.kind=values"])
    drawn = open_run("values", "runs").model.sample(20_000, np.random.default_rng(0))
    np.testing.assert_allclose((drawn / scale).std(axis=0), values.std(), rtol=0.1)
    values.loc[7, "B"] = 1e160
    values.to_csv("far.csv", index=False)
    qpg("evaluate", "values", "--on", "far.csv").refused("row 9", "'B'", "1e+160")
