"""Small models to put under conditions."""

from functools import cache

import numpy as np

from qpg_cli import PhotonicGenerator
from qpg_cli.datasets.moments import Moments
from qpg_cli.families.driven.circuit import DrivenCircuit
from qpg_cli.families.driven.modulated_sources import ModulatedSources
from qpg_cli.families.driven.modulators import Modulator, SharedDrives
from qpg_cli.model import Model
from qpg_cli.optics.linear_map import LinearMap
from qpg_cli.risk.conditions.stress import stress_test
from tests.support.markets import factor_returns


def stressed(model, *given, shots=10_000, seed=0, **options):
    return stress_test(model, given, shots, np.random.default_rng(seed), **options)


def of_returns(circuit, deviation=0.03):
    """The assets A, B, C…, volatile enough that log and simple returns differ plainly."""
    count = circuit.modes
    moments = Moments(np.full(count, 0.001), np.full(count, deviation), np.eye(count))
    return Model.matching(circuit, tuple("ABCDEFGHI"[:count]), "returns", moments)


def market_and_jumps(matrix):
    """The first source is the market, which a shared drive widens. The others jump alone."""
    count = len(matrix)
    ones, is_market = np.ones(count), np.arange(count) == 0
    odds = np.array([0.9, 0.099, 0.001])
    shared = Modulator(np.array([0, 0.1, 0.5]), odds, np.where(is_market, 1, 0.1))
    own = Modulator(np.array([0, 0.1, 0.5]), odds, np.where(is_market, 0.1, 1))
    drives = SharedDrives((shared,))
    sources = ModulatedSources(1.5 * ones, 1.0 * is_market, 0.02 * ones, drives, own, ones)
    return DrivenCircuit(sources, LinearMap(np.array(matrix, float)), ones)


@cache
def fitted(assets, **circuit):
    """To a heavy-tailed market, with the assets X1, X2…"""
    generator = PhotonicGenerator(settings={f"circuit.{key}": circuit[key] for key in circuit})
    return generator.fit(factor_returns(600, assets, tail=4).clip(-0.5)).model_
