"""The loop of measuring and correcting, and the shots that it refuses."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.linalg import block_diag
from scipy.stats import wishart

from qpg_cli.calibration.measurement import Measurement, agreement, measure
from qpg_cli.calibration.rehearsal import imitated
from qpg_cli.calibration.rounds import calibrated
from qpg_cli.config.circuit import CircuitConfig
from qpg_cli.config.train import TrainConfig
from qpg_cli.datasets.settings import DataConfig
from qpg_cli.datasets.shots import read_shots
from qpg_cli.optics.device import Device
from qpg_cli.optics.device_errors import settings_of, with_errors
from qpg_cli.store.samples import write_samples
from qpg_cli.store.trained import TrainedRun
from qpg_cli.training.device.fit import fit_for_device
from qpg_cli.training.problem import Problem
from tests.support.devices import market_correlation, random_chip, replayed_covariance

MILLION = 10**6


def trained(target, ansatz):
    problem = Problem(target, ansatz, np.zeros(len(target)), np.ones(len(target)), (0, 5))
    return fit_for_device(problem, Device(1, 0.2), TrainConfig(max_evaluations=100)).circuit


def a_million_shots(covariance, rng):
    """Their covariance, drawn from its own law."""
    return Measurement(MILLION, wishart(MILLION, covariance / MILLION).rvs(random_state=rng), 1, "")


def test_twenty_modes_come_under_a_hundredth_in_three_rounds(rng):
    """The chip is Piquasso, with errors that only this test knows."""
    target, hidden = market_correlation(20), rng.normal(0, 0.05, 190)
    circuit, rounds, residuals = trained(target, "single"), (), []
    for _ in range(3):
        chip = replace(circuit.as_set(), angles=circuit.as_set().angles + hidden)
        measured = a_million_shots(replayed_covariance(chip), rng)
        residuals.append(abs(measured.correlation - target).max())
        found = calibrated(circuit, rounds, measured, CircuitConfig())
        circuit, rounds = found.circuit, found.rounds
        assert ((circuit.dialled.angles >= 0) & (circuit.dialled.angles <= np.pi)).all()
    assert residuals[0] > 0.1 and residuals[2] < 0.01
    misses = (found.estimate.errors[40:] - hidden) / found.estimate.standard_errors[40:]
    assert 0.7 < misses.std() < 1.5


def test_errors_in_the_sources_are_corrected_too(rng):
    target = market_correlation(6)
    circuit, rounds = trained(target, "pairs"), ()
    hidden = rng.normal(0, 0.05, len(settings_of(circuit)))
    for _ in range(2):
        measured = a_million_shots(with_errors(circuit.as_set(), hidden).covariance(), rng)
        found = calibrated(circuit, rounds, measured, CircuitConfig())
        circuit, rounds = found.circuit, found.rounds
    assert with_errors(circuit.dialled, hidden).correlation() == pytest.approx(target, abs=0.005)


def test_a_splitter_at_the_end_of_its_range_is_corrected_from_the_other_end(rng):
    target = block_diag([[1, 0.9], [0.9, 1]], [[1, -0.8], [-0.8, 1]])
    circuit, rounds = trained(target, "pairs"), ()
    hidden = np.r_[np.zeros(4), np.full(6, 0.05)]
    for _ in range(3):
        measured = a_million_shots(with_errors(circuit.as_set(), hidden).covariance(), rng)
        found = calibrated(circuit, rounds, measured, CircuitConfig())
        circuit, rounds = found.circuit, found.rounds
    assert circuit.dialled.angles.min() >= 0
    assert with_errors(circuit.dialled, hidden).correlation() == pytest.approx(target, abs=0.005)


@pytest.mark.parametrize("jitter", [0, 0.3])
def test_the_comparison_allows_for_sampling_noise(jitter, rng):
    circuit = random_chip("single", 4, Device(1, 0.1, jitter), squeezing=1.5)
    covariance, sampler = circuit.covariance(), circuit.sampler()
    rounds = [measure(sampler.draw(2000, rng), "ABCD", covariance, "shots") for _ in range(60)]
    assert np.mean([agreement(one, covariance).chi_squared for one in rounds]) == pytest.approx(
        10, abs=1.7
    )
    assert agreement(rounds[0], imitated(circuit, 0.6, 0).covariance()).p_value < 1e-4


def test_the_loop_on_an_imitated_chip(qpg, matrix):
    settings = ["circuit.splitter_loss_db=0.2", "circuit.depth=5", "train.max_evaluations=200"]
    first = qpg("train", *matrix, "--json", settings=settings).json
    results, chip = [], ("--units", "raw", "-n", 100_000, "--chip-errors", 0.05, "--chip-seed", 3)
    for file in ("one.csv", "two.parquet"):
        assert qpg("sample", "six", *chip, "--out", file).status == 0
        results.append(qpg("calibrate", "six", "--shots", file, "--json").json)
    assert [(result["round"], result["parent"]) for result in results] == [(1, "v001"), (2, "v002")]
    measured = abs(pd.read_csv("one.csv").corr().to_numpy() - market_correlation(6)).max()
    assert results[0]["measured_max_residual"] == pytest.approx(measured)
    assert results[1]["measured_max_residual"] < first["max_residual"] + 0.015 < measured

    last = TrainedRun.open(Path(results[1]["run"]))
    assert last.model.circuit.correlation() == pytest.approx(market_correlation(6), abs=0.005)
    errors = pd.read_csv(results[1]["errors"]).query("setting == 'angle'")
    assert qpg("export", "six", "--out", "sheet.csv").status == 0
    sheet = pd.read_csv("sheet.csv").query("gate == 'beamsplitter'")
    assert errors["corrected"].to_numpy() == pytest.approx(sheet["value"].to_numpy())
    assert errors["column"].tolist() == sheet["column"].tolist()
    assert qpg("calibrate", "six", "--shots", "one.csv").refused("round 1", "Measure again")
    assert qpg("sample", "six", "--out", "two.parquet").refused("an input")


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda shots: shots.drop(columns="S2"), ["no column for 'S2'"]),
        (lambda shots: shots.assign(S9=shots["S1"]), ["further column", "'S9'"]),
        (lambda shots: shots.assign(S2=shots["S1"]), ["repeats what others hold"]),
        (lambda shots: shots.set_axis(shots.columns[::-1], axis=1), ["named after the asset"]),
        (lambda shots: shots[:50], ["50 whole shots", "1,000"]),
        (lambda shots: shots / 100, ["not in raw units", "variance 1"]),
        (lambda shots: shots / np.sqrt(2), ["not in raw units"]),
        (lambda shots: shots / shots.std(), ["units raw"]),
        (lambda shots: shots + 100, ["has mean 100"]),
        (lambda shots: shots.assign(S3=0.0), ["'S3'", "variance 0"]),
        (lambda shots: shots.astype(object).mask(shots.abs() > 5, "over"), ["row", "over"]),
    ],
)
def test_wrong_shots_are_refused(qpg, matrix, spoil, words):
    qpg("train", *matrix)
    qpg("sample", "six", "--units", "raw", "-n", 3000, "--out", "raw.csv")
    spoil(pd.read_csv("raw.csv")).to_csv("shots.csv", index=False)
    assert qpg("calibrate", "six", "--shots", "shots.csv").refused(*words)
    assert not Path("runs/six/v002").exists()


def test_standard_units_are_refused_where_raw_variances_are_near_one(qpg, matrix):
    qpg("train", *matrix, settings=["circuit.device=silicon-nitride"])
    qpg("sample", "six", "--units", "standard", "-n", 50_000, "--out", "shots.npy")
    assert qpg("calibrate", "six", "--shots", "shots.npy").refused("standard units")


@pytest.mark.parametrize("suffix", [".csv", ".npy", ".parquet"])
@pytest.mark.parametrize(
    "assets", [("0700", "600519", "1"), ("Date", "Open", "Volume"), ("=A1", "a,b", "日本"), ("A",)]
)
def test_whatever_sample_writes_is_read_back(assets, suffix, rng):
    shots = rng.normal(size=(200, len(assets)))
    write_samples(path := Path(f"shots{suffix}"), assets, 200, [shots])
    assert np.array_equal(read_shots(path, assets, DataConfig(kind="values"))[0], shots)


def test_columns_are_matched_by_name_and_broken_shots_are_left_out(rng):
    table = pd.DataFrame(rng.normal(size=(200, 2)), columns=["B", "A"]).rename_axis("shot")
    table.iloc[5, 0] = np.nan
    table.to_csv("shots.csv", sep=";", decimal=",")
    shots, dropped = read_shots(Path("shots.csv"), ["A", "B"], DataConfig(kind="values"))
    assert dropped == 1
    assert shots == pytest.approx(table.dropna()[["A", "B"]].to_numpy())
