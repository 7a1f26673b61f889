import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from qpg_cli.optics.ladder import Ladder
from qpg_cli.paper.kerr_check.accuracy import gaussian_occupation
from tests.support.markets import price_table

LBFGS = ["train.method=lbfgs", "circuit.bounds.squeezing=[0, 1.5]"]


def cases(result, rule):
    return {case["kappa"]: case for case in result["rules"][rule]["cases"]}


def test_the_default_is_the_papers_check_and_passes(qpg):
    result = qpg("kerr-check", "--json").json
    levin, fourier = cases(result, "levin"), result["rules"]["fourier"]
    assert levin[0.1]["phase_error_raw"] == pytest.approx(1.3e-3, 0.05)
    assert levin[0.6]["phase_error_raw"] == pytest.approx(6e-2, 0.1)
    assert levin[1e-5]["phase_error_normalised"] < 5e-7 < 0.1 < levin[1e-5]["phase_error_raw"]
    assert levin[0.1]["moment_error"] > 1e-5
    assert (levin[0.1]["branches"], fourier["branches"]) == (3200, 9)
    assert max(fourier["phase_error_raw"], fourier["moment_error"]) < 1e-12

    run = Path(result["run"])
    table = pd.read_csv(run / "phase_errors.csv")
    assert len(table) == 2 * 7 * 9
    assert table.query("rule == 'levin' and kappa == 0.6").raw.idxmax() % 9 == 8
    assert (run / "plots" / "phase_errors.png").exists()
    assert json.loads((run / "metrics.json").read_text())["rules"] == result["rules"]


@pytest.mark.parametrize(
    ("setting", "key"),
    [
        ("tolerance=1e-3", "tolerance.levin.phase"),
        ("tolerance.levin.moments=1e-9", "tolerance.levin.moments"),
        ("fourier.nodes=8", "tolerance.fourier.phase"),
    ],
)
def test_past_the_tolerance_it_exits_1_and_keeps_its_results(qpg, setting, key):
    result = qpg("kerr-check", "--json", settings=["kappa=0.3", setting])
    assert result.status == 1
    assert key in result.stderr
    record = json.loads((Path(json.loads(result.stdout)["run"]) / "run.json").read_text())
    assert (record["status"], record["passed"]) == ("complete", False)


def test_a_config_with_zero_and_negative_kappa_and_its_stored_copy(qpg):
    Path("mine.yaml").write_text(
        "kappa: [0, 0.2, -0.2]\nmax_photons: 4\nrules: levin\nlevin: {window: 1e-3, limits: 80}"
    )
    result = qpg("kerr-check", "mine.yaml", "--json").json
    levin = cases(result, "levin")
    assert (levin[0]["branches"], levin[0]["phase_error_raw"]) == (1, 0)
    assert levin[-0.2]["phase_error_raw"] == pytest.approx(levin[0.2]["phase_error_raw"], 1e-4)
    assert levin[0.2]["phase_error_raw"] == pytest.approx(4 * 1e-3 * 0.2**2 * 4**2, 0.5)
    again = qpg("kerr-check", Path(result["run"]) / "config.yaml", "--json").json
    assert (Path(again["run"]), again["rules"]) == (Path("runs/mine/v002"), result["rules"])


@pytest.mark.parametrize(
    ("setting", "words"),
    [
        ("kapa=0.1", "'kappa'"),
        ("kappa=[]", "empty"),
        ("kappa=nan", "finite"),
        ("levin.limits=[1, 5]", "levin.limits"),
        ("levin={window: 1, panels: 1, nodes: 2}", "window"),
        ("max_photons=1e9", "1000"),
        ("rules=simpson", "'levin' or 'fourier'"),
    ],
)
def test_bad_settings_are_refused(qpg, setting, words):
    assert qpg("kerr-check", settings=[setting]).refused(words)
    assert not Path("runs").exists()


def test_a_gaussian_run_has_nothing_to_approximate(qpg):
    run = qpg("train", "smoke", "--json").json["run"]
    result = qpg("kerr-check", run, "--json").json
    assert result["non_gaussianity"]["is_gaussian"]
    assert [rule["branches"] for rule in result["rules"].values()] == [1, 1]


@pytest.mark.parametrize("ansatz", ["pairs", "single"])
def test_a_weak_kerr_run_passes_at_its_own_photon_numbers(qpg, prices, ansatz):
    qpg("train", prices, settings=[f"circuit.ansatz={ansatz}", "circuit.kappa=1e-3"])
    result = qpg("kerr-check", "prices", "--json").json
    assert 0 < result["non_gaussianity"]["relative_entropy"] < 1e-2
    strongest = result["rules"]["levin"]["cases"][0]
    assert strongest["kappa"] == (2e-3 if ansatz == "pairs" else 1e-3)
    assert 0 < strongest["state_error"] < 1e-4
    if ansatz == "pairs":  # each mode of a pair is thermal
        mean = result["non_gaussianity"]["sources"][0]["mean_photons"]
        assert strongest["max_photons"] == int(np.log(1e-3) / np.log(mean / (1 + mean)))


def test_levin_fails_on_a_bright_circuit_and_fourier_holds(qpg):
    qpg("train", "smoke", settings=["circuit.kappa=0.01", "circuit.bounds.squeezing=[1.5, 2]"])
    Path("strict.yaml").write_text("tolerance: {levin: 1e-4}\nkappa: 0.1")
    result = qpg("kerr-check", "strict.yaml", "--run", "smoke", "--json")
    assert result.status == 1 and "Unused with a trained run: kappa" in result.stderr
    assert [rule["passed"] for rule in json.loads(result.stdout)["rules"].values()] == [False, True]


def test_displaced_sources_are_checked_gate_by_gate(qpg):
    price_table(tail=3).to_csv("heavy.csv")
    for kappa, gates in ((0, 0), (0.01, 3)):
        qpg("train", "heavy.csv", settings=["circuit.ansatz=tails", f"circuit.kappa={kappa}"])
        found = qpg("kerr-check", "heavy", "--json", settings=["rules=fourier"]).json
        assert len(found["rules"]["fourier"]["cases"]) == gates
        assert found["non_gaussianity"]["excess_kurtosis_largest"] > 1


def test_the_photon_numbers_of_a_displaced_squeezed_mode_are_piquassos():
    import piquasso as pq

    gates = [pq.Vacuum(), pq.Squeezing(0.5), pq.Phaseshifter(0.4), pq.Displacement(0.9, 1.1)]
    program = pq.Program([gate.on_modes(0) for gate in gates])
    state = pq.GaussianSimulator(d=1, config=pq.Config(cutoff=8)).execute(program).state
    pairing = np.array([[-np.sinh(1.0) / 2 * np.exp(0.8j)]])
    ladder = Ladder.about(np.array([0.9 * np.exp(1.1j)]), pairing, np.array([[np.sinh(0.5) ** 2]]))
    np.testing.assert_allclose(
        gaussian_occupation(ladder, 0)[:8], state.fock_probabilities, 0, 1e-9
    )


@pytest.mark.parametrize("gradient", ["analytic", "finite-difference"])
@pytest.mark.parametrize(("rule", "least", "most"), [("levin", 1e-7, 1e-3), ("fourier", 0, 1e-12)])
def test_training_through_the_branch_sum(qpg, prices, gradient, rule, least, most):
    settings = [*LBFGS, "circuit.kappa=0.05", f"train.kerr={rule}", f"train.gradient={gradient}"]
    result = qpg("train", prices, "--json", settings=settings).json
    assert result["mse_full"] < 1e-6
    assert least <= result["fit"]["branch_sum_error"] < most


def test_a_biased_sum_misleads_the_training_and_says_so(qpg, prices):
    settings = [*LBFGS, "circuit.kappa=0.05", "train.kerr=levin", "train.levin.window=0.5"]
    result = qpg("train", prices, "--json", settings=settings)
    assert result.json["max_residual"] == pytest.approx(
        result.json["fit"]["branch_sum_error"], 0.01
    )
    assert "levin sum misjudges" in result.stderr


def test_a_stationary_point_inside_a_panel_is_refused_and_an_even_number_works(qpg):
    weak = ["kappa=1e-5", "rules=levin"]
    for layout in ("levin.panels=201", "levin.limits=[-100.3, 99.7]"):
        qpg("kerr-check", settings=[*weak, layout]).refused("even number")
    training = ["circuit.kappa=1e-5", "train={method: lbfgs, kerr: levin, levin: {panels: 201}}"]
    qpg("train", "smoke", settings=training).refused("even number")
    for allowed in (["levin.panels=202"], ["levin.panels=201", "kappa=0.01"]):
        found = qpg("kerr-check", "--json", settings=[*weak, *allowed]).json
        assert found["rules"]["levin"]["phase_error_normalised"] < 1e-4


def test_rounding_errors_are_not_plotted(qpg):
    found = qpg("kerr-check", "--json", settings=["kappa=0.1", "rules=fourier"]).json
    assert not list(Path(found["run"]).glob("plots/*"))
