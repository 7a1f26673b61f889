"""Small `tails` circuits, and fits to rows in memory."""

import numpy as np

from qpg_cli.config.schema import Config
from qpg_cli.datasets.dataset import Dataset
from qpg_cli.families.driven.circuit import DrivenCircuit
from qpg_cli.families.driven.kerr_sources import KerrSources
from qpg_cli.families.driven.modulated_sources import ModulatedSources
from qpg_cli.families.driven.modulators import Modulator, SharedDrives
from qpg_cli.families.fitting import fit_model
from qpg_cli.optics.linear_map import LinearMap
from qpg_cli.risk.baselines import fit_normal
from tests.support.portfolios import portfolio_risk


def small_circuit(modes=2, squeezing=0.4, kappa=None, transmission=1.0, is_digital=False):
    """One shared drive of two levels, and an own drive of two or a Kerr gate."""
    rng = np.random.default_rng(modes)

    def modulator(*probabilities):
        return Modulator(np.array([0.0, 1.0]), np.array(probabilities), rng.uniform(0.4, 1, modes))

    common = (
        np.full(modes, squeezing),
        np.resize([0.9, -0.6], modes),
        rng.uniform(0, 0.2, modes),
        SharedDrives((modulator(0.7, 0.3),)),
    )
    if kappa is None:
        sources = ModulatedSources(*common, modulator(0.8, 0.2), np.ones(modes))
    else:
        sources = KerrSources(*common, np.full(modes, kappa))
    # The flip leaves the meshes a sign to pass to a displaced source.
    matrix = (np.eye(modes) + rng.uniform(0, 0.3, (modes, modes))) * np.resize([-0.8, 0.8], modes)
    return DrivenCircuit(sources, LinearMap(matrix), np.full(modes, transmission), is_digital)


def fitted(rows, data=(), **circuit):
    settings = {"name": "t", "data": dict(data), "circuit": {"ansatz": "tails", **circuit}}
    names = tuple(map(str, range(rows.shape[1])))
    return fit_model(Config.model_validate(settings), Dataset(names, None, rows, "values"))


def gain(model, training, rows):
    return np.mean(model.log_density(rows) - fit_normal(training).log_density(rows))


def shortfall_error(model, rows):
    """Of the equal-weight portfolio at 97.5%."""
    drawn = model.sample(200_000, np.random.default_rng(0))
    return portfolio_risk(drawn, True).es[1] / portfolio_risk(rows, True).es[1] - 1
