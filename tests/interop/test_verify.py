import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from qpg_cli.families.driven.circuit import DrivenCircuit
from qpg_cli.interop.plain_data import setup_of
from qpg_cli.interop.standalone import replay
from qpg_cli.interop.standalone.simulators import Piquasso, installed_simulators
from qpg_cli.interop.verification import Subject, compare
from qpg_cli.optics import mesh, squeezed
from qpg_cli.workflows import verify as workflow
from tests.support.laboratory import NEW_CIRCUITS, model_of
from tests.support.runs import resealed

PAIRS = ["circuit.ansatz=pairs"]
KERR = [*PAIRS, "circuit.kappa=0.01"]


def edit(run, *keys, by=1e-4):
    path = Path(run, "parameters.json")
    stored = values = json.loads(path.read_text())
    for key in keys[:-1]:
        values = values[key]
    values[keys[-1]] += by
    path.write_text(json.dumps(stored))
    resealed(run)


def failures(result):
    assert result.status == 1
    checks = json.loads(result.stdout)["checks"]
    return {check["quantity"] for check in checks if not check["passed"]}


@pytest.mark.parametrize(
    "settings",
    [KERR, ["circuit.ansatz=single", "data.holdout=0.2"], ["circuit.ansatz=tails"]],
    ids=str,
)
def test_a_run_passes_until_one_number_is_changed(qpg, prices, settings):
    run = qpg("train", prices, "--json", settings=settings).json["run"]
    passed = qpg("verify", run, "--json").json
    assert len(passed["simulators"]) == len(installed_simulators())
    assert passed["max_deviation"] < 1e-11
    trained = Path(run, "parameters.json").read_text()
    for key in ("angles", "phases", "squeezing"):
        edit(run, key, 0, by=-0.01)
        failed = failures(qpg("verify", run, "--json", "--simulator", "piquasso"))
        assert "correlations" in failed
        assert "covariance" not in failed  # the engine, on the same edited numbers, agrees
        Path(run, "parameters.json").write_text(trained)


@pytest.mark.parametrize(
    ("keys", "by", "failed"),
    [
        (("affine", "scale", 1), 1e-6, {"standard deviations"}),
        (("affine", "shift", 1), 1e-6, {"means"}),
    ],
)
def test_changes_that_leave_the_correlations_alone_fail_too(qpg, prices, keys, by, failed):
    run = qpg("train", prices, "--json", settings=PAIRS).json["run"]
    edit(run, *keys, by=by)
    assert failures(qpg("verify", run, "--json")) == failed


@pytest.mark.parametrize("name", NEW_CIRCUITS)
def test_one_wrong_gate_of_any_kind_fails(name):
    circuit, simulator = NEW_CIRCUITS[name], Piquasso()
    setup = setup_of(circuit)

    def failed(gates):
        model, standard = model_of(circuit), (np.zeros(circuit.modes), np.ones(circuit.modes))
        subject = Subject(model, replace(setup, gates=gates), circuit.correlation(), *standard)
        return any(
            c.deviation > max(c.accuracy, 1e-9) for c in compare(simulator, subject, False).checks
        )

    assert not failed(setup.gates)
    for at in {gate[0]: at for at, gate in reversed(list(enumerate(setup.gates)))}.values():
        kind, modes, value = setup.gates[at]
        wrong = [] if kind == "subtract" else [(kind, modes, value - 1e-3)]
        assert failed([*setup.gates[:at], *wrong, *setup.gates[at + 1 :]]), kind


def test_a_fault_beyond_the_second_moments_fails(qpg, prices, monkeypatch):
    qpg("train", prices, settings=["circuit.ansatz=tails"])
    monkeypatch.setattr(DrivenCircuit, "skewness", lambda self: np.zeros(3))
    monkeypatch.setattr(DrivenCircuit, "excess_kurtosis", lambda self: np.zeros(3))
    assert failures(qpg("verify", "prices", "--json")) == {"skewness", "kurtosis"}


def test_a_run_with_memory_is_verified_and_exported_for_its_day(qpg, prices):
    run = qpg("train", prices, "--json", settings=["circuit.memory=true"]).json["run"]
    assert "one day's moments" in json.dumps(qpg("verify", run, "--json").json)
    for out in ("c.py", "c.xbb", "c.csv"):
        qpg("export", run, "--out", out)
        assert "circuit for the day after 20" in Path(out).read_text(encoding="utf-8")


def test_a_circuit_that_no_simulator_can_hold_does_not_pass(monkeypatch):
    circuit = NEW_CIRCUITS["any order"]
    monkeypatch.setattr(Piquasso, "joint_cutoffs", (0, 0, 10))
    subject = Subject(model_of(circuit), setup_of(circuit), circuit.correlation(), None, None)
    verdict = compare(Piquasso(), subject, False)
    assert not verdict.checks
    assert "Everything: at its cutoff of 10" in verdict.unchecked[0]


def test_a_fault_in_the_engine_fails(qpg, prices, monkeypatch):
    qpg("train", prices, settings=PAIRS)
    monkeypatch.setattr(squeezed, "mesh_matrix", lambda angles, n: mesh.mesh_matrix(-angles, n))
    assert failures(qpg("verify", "prices", "--json")) == {"covariance"}


def test_it_says_what_was_not_checked(qpg, prices, monkeypatch):
    qpg("train", prices, settings=[*KERR, "circuit.transmission=0.9"])
    monkeypatch.setattr(workflow, "installed_simulators", lambda: ["piquasso"])
    checked, unchecked = qpg("verify", "prices").stdout.split("Not checked")
    assert "alone in the Fock simulator" in checked
    assert "whole circuit in Fock space" in unchecked
    assert "Strawberry Fields: it is not installed" in unchecked
    assert qpg("verify", "prices", "--simulator", "strawberryfields").refused("pip install")


def test_a_wide_mesh_is_merged_unless_every_gate_is_asked_for(qpg, prices, monkeypatch):
    run = qpg("train", prices, "--json", settings=[*PAIRS, "circuit.transmission=0.9"]).json["run"]
    monkeypatch.setattr(replay, "MOST_MODES_GATE_BY_GATE", 2)
    assert "as one matrix" in json.dumps(qpg("verify", run, "--json").json)
    assert "as one matrix" not in json.dumps(qpg("verify", run, "--json", "--every-gate").json)
    edit(run, "angles", 2)
    assert "correlations" in failures(qpg("verify", run, "--json"))


def test_a_correlation_matrix_passes_and_the_tolerance_decides(qpg):
    Path("c.csv").write_text("asset,A,B\nA,1,0.37\nB,0.37,1\n")
    run = qpg("train", "c.csv", "--json", settings=["data.kind=correlation"]).json["run"]
    assert qpg("verify", run).status == 0
    stored = Path(run, "correlation_model.csv")
    stored.write_text("asset,A,B\nA,1,0.370001\nB,0.370001,1\n")
    resealed(run)
    assert failures(qpg("verify", run, "--json")) == {"correlations"}
    loose = qpg("verify", run, "--json", "--tolerance", 1e-5).json
    assert np.isclose(loose["max_deviation"], 1e-6)
    assert qpg("verify", run, "--tolerance", "nan").refused("--tolerance")
    assert qpg("verify", run, "--simulator", "qiskit").refused("piquasso")


@pytest.mark.parametrize(
    ("config", "file"), [("paper-five", "five.csv"), ("paper-twenty", "twenty.csv"), ("demo", None)]
)
def test_the_built_in_configs_pass_until_an_angle_is_changed(qpg, request, config, file):
    settings = []
    if file:
        path = request.getfixturevalue("shared") / "data" / file
        settings = [f"data.path={path}", "train.seeds=[]"]
    run = qpg("train", config, "--json", settings=settings).json["run"]
    assert qpg("verify", config, "--json").json["passed"]
    edit(run, "angles", -1)
    assert "correlations" in failures(qpg("verify", config, "--json"))
