"""The search for the sources and the rotation Q that make whitened rows most likely."""

import numpy as np
from scipy.optimize import minimize

from qpg_cli.optics import Floats
from qpg_cli.optics.ancillas import photon_numbers
from qpg_cli.training.tails.likelihood import Likelihood, Sources


def search(rows: Floats, squeezing: float) -> tuple[Sources, Floats, Floats]:
    modes, ratios = rows.shape[1], np.array([0.75])
    likelihood = Likelihood(squeezing, photon_numbers(ratios, 0, 9))
    start = np.log([[0.05], [0.0008], [0.014]]) + np.zeros(modes)
    trace = []

    def sources(x: Floats) -> Sources:
        values = np.exp(start + x.reshape(3, modes))
        return Sources(values[0], values[1], values[2:], ratios)

    def loss(x: Floats) -> tuple[float, Floats]:
        values, slope, _ = likelihood(at := sources(x), rows)
        gradient = np.concatenate(
            [
                slope.phases * at.phases,
                slope.kappa * at.kappa,
                (slope.cross_kerr * at.cross_kerr)[0],
            ]
        )
        trace.append(-values.mean())
        return (x @ x - values.sum()) / len(rows), (2 * x - gradient) / len(rows)

    found = minimize(
        loss, np.zeros(3 * modes), jac=True, method="L-BFGS-B", options={"maxiter": 40}
    )
    return sources(found.x), np.eye(modes), np.array(trace)
