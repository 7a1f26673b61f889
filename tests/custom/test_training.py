"""What custom circuits learn, at a fraction of the usual effort, and the commands around them."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from benchmarks.custom_quality import hidden_share, market_share, shape_gains
from benchmarks.shapes import SHIPPED_ROWS, generated
from qpg_cli.resources import DATA


def test_a_ring_is_learnt_as_well_as_by_a_mixture():
    gain, best, _ = shape_gains("ring", effort=0.2, components=[16])
    assert gain > 0.9 * best > 0.45


def test_a_hidden_circuit_is_learnt():
    assert hidden_share(20, effort=0.4)[0] < 0.05


def test_twenty_stocks_leave_little_of_a_normals_mmd(shared):
    assert market_share(shared / "data/twenty_long.csv", 20, effort=0.4)[0] < 0.02


def test_a_wide_lossy_run_with_holes_finishes_without_samples(qpg):
    table = generated("wide", 1500).iloc[:, :5]
    table.mask(np.random.default_rng(0).random(table.shape) < 0.03).to_csv("x.csv", index=False)
    settings = ["data.path=x.csv", "train.effort=0.04", "circuit.transmission=0.9"]
    found = qpg("run", "wide-circuit", "--json", settings=settings).json
    run, scores = Path(found["run"]), found["scores"]["held_out"]
    assert found["max_residual"] < 1e-10
    assert "qpg export" in found["no_samples"] and not list(run.glob("samples*"))
    assert scores["distribution_mmd"].keys() == {"circuit", "normal", "student_t", "mixture"}
    assert scores["distribution_mmd"]["circuit"]["share_of_normal"] < 0.5
    assert found["models"]["circuit"]["portfolio_es_95"] == pytest.approx(
        found["scores"]["training"]["data"]["portfolio_es_95"], rel=0.15
    )
    assert (run / "plots/pairs.png").exists()
    assert qpg("sample", run).refused("no efficient way", "qpg export")

    hardness = qpg("explain", run, "--json").json["hardness"]
    assert hardness == found["fit"]["hardness"] and hardness["easy_to_sample_because"] is None
    assert min(source["vanishes_at_transmission"] for source in hardness["sources"]) < 0.9
    assert (run / "plots/wigner.png").exists() and (run / "plots/distributions.png").exists()

    without_jax = f"""
import sys, pathlib, numpy as np
from qpg_cli.store.parameters import read_model
circuit = read_model(pathlib.Path({str(run / "parameters.json")!r})).circuit
circuit.with_transmission(np.full(5, 0.5)).sampler().draw(10, np.random.default_rng(0))
assert "jax" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", without_jax], check=True)


@pytest.mark.parametrize(
    ("setting", "words"),
    [
        ("circuit.layers=[squeeze, ker]", ["'ker'", "Did you mean 'kerr'"]),
        ("circuit.layers=[squeeze, interferometer]", ["Did you mean 'complex-mesh'"]),
        ("circuit.layers=[subtract, mesh]", ["vacuum", "[squeeze, subtract, mesh]"]),
        ("circuit.layers=[squeeze, mesh, kerr]", ["at most 4 modes", "[squeeze, kerr, mesh]"]),
        ("circuit.ansatz=tails", ["circuit.layers is for"]),
        ("circuit.phase_jitter=0.1", ["circuit.phase_jitter", "circuit.transmission"]),
        ("circuit.bounds.squeezing=[2, 3]", ["cutoff", "Lower the bound"]),
        ("circuit.bounds.beamsplitter=[0, 1]", ["circuit.bounds.beamsplitter"]),
    ],
)
def test_what_cannot_be_trained_is_refused_with_what_can(qpg, setting, words):
    assert qpg("train", "wide-circuit", settings=[setting]).refused(*words)


@pytest.mark.parametrize(("shape", "rows"), SHIPPED_ROWS.items())
def test_the_teaching_data_is_what_its_script_generates(shape, rows):
    shipped = np.loadtxt(DATA / f"generated_{shape}.csv", delimiter=",", skiprows=1)
    assert np.abs(shipped - generated(shape, rows).to_numpy()).max() < 2e-3
