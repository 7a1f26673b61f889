import json
import runpy
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import piquasso as pq
import pytest

from qpg_cli.interop.blackbird import blackbird_text
from qpg_cli.interop.plain_data import setup_of
from qpg_cli.interop.script import script_text
from qpg_cli.interop.settings_sheet import HEADER, settings_rows
from qpg_cli.interop.standalone.circuit_data import Drive, Setup
from qpg_cli.interop.standalone.replay import replay
from qpg_cli.interop.standalone.simulators import (
    SIMULATORS,
    Light,
    Piquasso,
    import_strawberryfields,
)
from qpg_cli.optics.circuit import correlation_of
from qpg_cli.optics.gates import gate_list
from tests.support.circuits import INSTRUCTIONS, driven, random_circuit
from tests.support.laboratory import (
    NEW_CIRCUITS,
    blackbird_covariance,
    each_simulator,
    model_of,
    tails_circuit,
)
from tests.support.markets import correlation_in, price_table


@pytest.fixture(params=["generated", "market"])
def twenty(request):
    if request.param == "market":
        return request.getfixturevalue("shared") / "data" / "twenty.csv"
    price_table(49, [f"T{i}" for i in range(20)]).to_csv("twenty.csv")
    return Path("twenty.csv")


def run_alone(script, package):
    """In a process that can import neither qpg nor the other simulator."""
    hidden = ["qpg_cli", *(other for other in SIMULATORS if other != package)]
    launch = (
        f"import runpy, sys; sys.modules.update(dict.fromkeys({hidden}));"
        f"runpy.run_path({script!r}, run_name='__main__')"
    )
    done = subprocess.run([sys.executable, "-c", launch], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@each_simulator
def test_twenty_assets_give_the_datas_correlations_in_one_simulator_alone(qpg, twenty, package):
    run = qpg("train", twenty, "--json", settings=["circuit.ansatz=pairs"]).json["run"]
    for out in ("twenty.xbb", "twenty.py"):
        assert qpg("export", run, "--out", out, "--json").json["out"] == out
    wanted = correlation_in(twenty)
    loaded = correlation_of(blackbird_covariance(package, "twenty.xbb", 20))
    assert np.abs(loaded - wanted).max() < 1e-9

    printed = run_alone("twenty.py", package)
    returns = np.log(pd.read_csv(twenty, index_col=0)).diff()
    assert printed["simulator"].startswith(SIMULATORS[package].name)
    assert np.abs(printed["correlation"] - wanted).max() < 1e-9
    np.testing.assert_allclose(printed["standard_deviation"], returns.std(), rtol=1e-9)
    np.testing.assert_allclose(printed["mean"], returns.mean(), rtol=1e-9)


@each_simulator
def test_blackbird_carries_every_gate_of_a_tails_circuit(package):
    circuit = tails_circuit(3, kappa=-1e-5)
    Path("tails.xbb").write_text(blackbird_text(model_of(circuit)))
    gates = list(gate_list(circuit))
    if package == "piquasso":
        program = pq.Program()
        program.load_blackbird("tails.xbb")
        wanted = [INSTRUCTIONS[g.kind](g.value).on_modes(*g.modes) for g in gates]
        assert list(program.instructions) == wanted
    else:
        commands = import_strawberryfields().load("tails.xbb").circuit
        loaded = [(tuple(mode.ind for mode in c.reg), c.op.p[0]) for c in commands]
        assert loaded == [(gate.modes, gate.value) for gate in gates]


@each_simulator
def test_blackbird_says_that_it_drops_the_loss(qpg, prices, package):
    qpg("train", prices, settings=["circuit.transmission=0.5", "circuit.ansatz=pairs"])
    assert "do NOT give" in qpg("export", "prices", "--out", "c.xbb").stderr
    lossless = blackbird_covariance(package, "c.xbb", 3)
    assert np.abs(correlation_of(lossless + np.eye(3)) - correlation_in(prices)).max() < 1e-9
    if package == "strawberryfields":
        Path("c.xbb").write_text(Path("c.xbb").read_text().replace("# Loss", "Loss"))
        lossy = correlation_of(blackbird_covariance(package, "c.xbb", 3))
        assert np.abs(lossy - correlation_in(prices)).max() < 1e-9


def run_here(script, package, monkeypatch):
    Path("circuit.py").write_text(script, encoding="utf-8")
    monkeypatch.setattr(sys, "argv", ["circuit.py", "--simulator", package])
    runpy.run_path("circuit.py", run_name="__main__")


@each_simulator
def test_a_script_is_exact_for_kerr_gates_ancillas_and_loss(package, monkeypatch, capsys):
    circuit = tails_circuit(3, transmission=0.8)
    run_here(script_text(model_of(circuit)), package, monkeypatch)
    printed = json.loads(capsys.readouterr().out)
    np.testing.assert_allclose(printed["homodyne_covariance"], circuit.covariance(), atol=1e-10)


@pytest.mark.parametrize("name", NEW_CIRCUITS)
def test_a_script_carries_drives_devices_and_readouts(name, monkeypatch, capsys):
    model = model_of(NEW_CIRCUITS[name])
    model = replace(model, shift=model.shift + 0.5)
    run_here(script_text(model), "piquasso", monkeypatch)
    printed = json.loads(capsys.readouterr().out)
    np.testing.assert_allclose(printed["correlation"], model.circuit.correlation(), atol=1e-10)
    np.testing.assert_allclose(printed["mean"], 0.5, 1e-9)
    np.testing.assert_allclose(printed["standard_deviation"], 1, 1e-9)


@pytest.mark.parametrize("name", ["digital", "chip", "subtraction"])
def test_the_sheet_alone_rebuilds_drives_devices_and_readouts(name):
    model = model_of(NEW_CIRCUITS[name])
    sheet = pd.DataFrame(settings_rows(model), columns=HEADER)
    gates, drives = [], {}
    readout = np.zeros((len(model.assets),) * 2)
    for row in sheet[sheet.layer != "homodyne"].itertuples():
        if row.gate == "weight":
            readout[model.assets.index(row.asset), int(row.modes)] = row.value
        elif row.gate.endswith("_level"):
            drives.setdefault(row.layer, Drive(row.gate == "shared_level", [], []))
            drives[row.layer].levels.append(row.value)
        elif row.gate == "probability":
            drives[row.layer].probabilities.append(row.value)
        else:
            kind = row.layer if row.gate == "drive" else row.gate
            gates.append((kind, tuple(map(int, row.modes.split())), row.value))
    found = replay(Piquasso(), Setup(gates, len(readout), drives, readout))
    np.testing.assert_allclose(found.covariance, model.circuit.covariance(), atol=1e-10)
    np.testing.assert_allclose(found.mean, model.circuit.mean(), atol=1e-10)


@each_simulator
def test_blackbird_carries_displacements_and_names_what_it_cannot(package):
    circuit = NEW_CIRCUITS["drives"]
    Path("c.xbb").write_text(blackbird_text(model_of(circuit)))
    setup = setup_of(circuit)
    fixed = [gate for gate in setup.gates if gate[0] not in setup.drives]
    if package == "piquasso":
        (program := pq.Program()).load_blackbird("c.xbb")
        mean = pq.GaussianSimulator(d=3).execute(program).state.xxpp_mean_vector
    else:
        sf = import_strawberryfields()
        mean = sf.Engine("gaussian").run(sf.load("c.xbb")).state.means()
    np.testing.assert_allclose(mean, Piquasso().gaussian(fixed, Light.vacuum(3)).mean, atol=1e-12)
    for name, words in {
        "digital": ("The drives are comments", "probability 0.7", "output 2, mode 1: weight"),
        "chip": ("jitter is in comments", "The modes are NOT the assets"),
        "subtraction": ("subtractions are comments",),
    }.items():
        assert all(word in blackbird_text(model_of(NEW_CIRCUITS[name])) for word in words)


def test_angles_are_wrapped_and_mean_the_same():
    base = replace(random_circuit("single", 2, kappa=0.01), phases=np.array([-7.0, 5.0]))
    model = model_of(driven(base, [(0.5, np.array([102.0, 0.3]))]))
    sheet = pd.DataFrame(settings_rows(model), columns=HEADER)
    assert sheet[sheet.gate.isin(["phase", "cross_kerr"])].value.abs().max() <= np.pi
    assert "102." not in blackbird_text(model) + script_text(model)
    found = replay(Piquasso(), setup_of(model.circuit))
    np.testing.assert_allclose(found.covariance, model.circuit.covariance(), atol=1e-10)


def test_a_script_stops_when_its_cutoff_is_too_low(monkeypatch, capsys):
    script = script_text(model_of(tails_circuit(2))).replace("OUT = 1e-14", "OUT = 1e-2")
    with pytest.raises(SystemExit, match="cannot hold this state"):
        run_here(script, "piquasso", monkeypatch)
    assert not capsys.readouterr().out


def test_the_sheet_alone_rebuilds_the_circuit(qpg, prices):
    qpg("train", prices, settings=["circuit.transmission=[0.5,1,0.8]", "circuit.ansatz=pairs"])
    qpg("export", "prices", "--out", "sheet.csv")
    sheet = pd.read_csv("sheet.csv", dtype={"modes": str})
    gates = [
        INSTRUCTIONS[row.gate](row.value).on_modes(*map(int, row.modes.split()))
        for row in sheet[sheet.layer != "homodyne"].itertuples()
    ]
    state = pq.GaussianSimulator(d=3).execute(pq.Program(gates)).state
    by_gate = dict(list(sheet.groupby("gate")))
    scale = by_gate["scale"].value.to_numpy()
    covariance = state.xxpp_covariance_matrix[:3, :3] / 2 * np.outer(scale, scale)
    returns = np.log(pd.read_csv(prices, index_col=0)).diff()
    np.testing.assert_allclose(covariance, returns.cov(), rtol=1e-9)
    assert list(by_gate["scale"].asset) == ["A", "B", "C"]
    np.testing.assert_allclose(by_gate["loss"].db, [3.0103, 0.9691], atol=1e-4)
    pair, splitters = by_gate["squeeze2"], by_gate["beamsplitter"]
    np.testing.assert_allclose(10 ** (pair.db / 10), np.exp(2 * pair.value))
    np.testing.assert_allclose(1 - splitters.splitting_ratio, np.cos(splitters.value) ** 2)
    assert list(splitters.column) == [1, 2, 3]


def test_bad_places_are_refused(qpg, prices):
    run = qpg("train", prices, "--json").json["run"]
    assert qpg("export", run, "--out", "circuit.txt").refused(".xbb", ".py", ".csv")
    assert qpg("export", run, "--out", "piquasso.py").refused("import itself")
    assert qpg("export", run, "--out", f"{run}/data.csv").refused("belongs to a run")
    assert qpg("export", run, "--out", "c.py", settings=["circuit.kappa=0.1"]).refused("kappa")
