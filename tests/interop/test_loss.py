"""Loss in training and sampling, against both simulators' own loss channels."""

from pathlib import Path

import numpy as np
import pytest

from qpg_cli.interop.plain_data import setup_of
from qpg_cli.interop.standalone.replay import replay
from qpg_cli.interop.standalone.simulators import SIMULATORS
from qpg_cli.optics.circuit import correlation_of
from qpg_cli.store.trained import TrainedRun
from tests.support.laboratory import each_simulator
from tests.support.markets import correlation_in

UNEVEN = "circuit.transmission=[0.9,0.5,0.7]"


def trained(qpg, data, settings):
    summary = qpg("train", data, "--json", settings=settings).json
    return summary, TrainedRun.open(Path(summary["run"])).model.circuit


def simulated(package, circuit):
    setup = setup_of(circuit)
    assert any(kind == "loss" for kind, _, _ in setup.gates)
    return replay(SIMULATORS[package](), setup).covariance


@each_simulator
@pytest.mark.parametrize("ansatz", ["pairs", "single"])
def test_five_assets_are_fitted_through_half_loss(qpg, shared, package, ansatz):
    five = shared / "data" / "five.csv"
    _, circuit = trained(qpg, five, ["circuit.transmission=0.5", f"circuit.ansatz={ansatz}"])
    covariance = simulated(package, circuit)
    assert np.abs(correlation_of(covariance) - correlation_in(five)).max() < 1e-9
    assert np.abs(covariance - circuit.covariance()).max() < 1e-9


@each_simulator
@pytest.mark.parametrize(
    ("settings", "residual"),
    [
        (["circuit.transmission=0.5", "circuit.ansatz=pairs"], 1e-9),
        ([UNEVEN, "circuit.ansatz=single"], 1e-9),
        ([UNEVEN, "circuit.kappa=0.005"], 1e-9),
        ([UNEVEN, "circuit.ansatz=tails"], 1e-9),
        ([UNEVEN, "train.method=lbfgs"], 1e-3),
    ],
    ids=str,
)
def test_training_compensates_and_samples_carry_the_loss(qpg, prices, package, settings, residual):
    summary, circuit = trained(qpg, prices, settings)
    covariance = simulated(package, circuit)
    assert np.abs(correlation_of(covariance) - correlation_in(prices)).max() < residual
    qpg("sample", summary["run"], "-n", 200_000, "--units", "raw", "--out", "raw.npy")
    np.testing.assert_allclose(
        np.cov(np.load("raw.npy").T), covariance, atol=0.04 * covariance.max()
    )


def test_a_bound_that_loss_outgrows_reports_the_missing_squeezing(qpg):
    # One pair gives η·sinh 2r / (η·cosh 2r + 1 − η), which is 0.76 at r = 1 and η = 1/2.
    Path("c.csv").write_text("asset,A,B\nA,1,0.96\nB,0.96,1\n")
    settings = [
        "data.kind=correlation",
        "circuit.transmission=0.5",
        "circuit.bounds.squeezing=[0,1]",
    ]
    summary, circuit = trained(qpg, "c.csv", settings)
    assert circuit.correlation()[0, 1] == pytest.approx(np.tanh(1))
    missing = (np.arctanh(0.96) - 1) * 20 / np.log(10)
    assert summary["fit"]["squeezing_missing_db"] == pytest.approx(missing, abs=1e-3)
