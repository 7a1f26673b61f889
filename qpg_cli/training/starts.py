"""Starting points for L-BFGS-B, as flat vectors in the order of `Objective`."""

import numpy as np

from qpg_cli.optics import Floats
from qpg_cli.optics.mesh import decompose
from qpg_cli.training.objective import Objective
from qpg_cli.training.problem import Problem

_STRONGEST_START = 0.999


def fixed_start(objective: Objective, squeezing: float) -> Floats:
    """Appendix C: no phases, equal squeezing and balanced splitters."""
    return objective.per_parameter(0, squeezing, np.pi / 4)


def perturbed(objective: Objective, start: Floats, seed: int) -> Floats:
    """Appendix C: uniform offsets of up to 0.3 on phases and angles, and 0.1 on squeezing."""
    spread = objective.per_parameter(0.3, 0.1, 0.3)
    return start + np.random.default_rng(seed).uniform(-spread, spread)


def informed_start(problem: Problem) -> Floats:
    """Give the most correlated assets a source each, with tanh 2r = |ρ| and the sign in a phase.

    The mesh starts as the routing from those sources to the assets, so outputs keep their order.
    With ansatz `single`, a pair is made from two opposite squeezers and a balanced splitter.
    """
    modes, layout = problem.modes, problem.layout
    routing, phases, per_mode = np.zeros((modes, modes)), np.zeros(modes), np.zeros(modes)
    couples = _strongest_couples(problem.target)
    for index, couple in enumerate(couples):
        correlation, inputs = problem.target[couple], slice(2 * index, 2 * index + 2)
        per_mode[inputs] = np.arctanh(min(abs(correlation), _STRONGEST_START)) / 2
        if layout.pairs:
            routing[couple, inputs] = np.eye(2)
            phases[2 * index] = 0 if correlation >= 0 else np.pi
        else:
            routing[couple, inputs] = np.array([[1, 1], [1, -1]]) / np.sqrt(2)
            phases[2 * index + int(correlation < 0)] = np.pi / 2
    if modes % 2:
        routing[~routing.any(axis=1), -1] = 1
    angles, signs = decompose(routing, problem.lowest_angle)
    return np.concatenate([phases + np.pi * (signs < 0), per_mode[layout.first], angles])


def _strongest_couples(target: Floats) -> list[tuple[int, int]]:
    rows, columns = np.triu_indices(len(target), 1)
    order = np.argsort(-np.abs(target[rows, columns]), kind="stable")
    couples: list[tuple[int, int]] = []
    taken: set[int] = set()
    for couple in zip(rows[order].tolist(), columns[order].tolist(), strict=True):
        if taken.isdisjoint(couple):
            couples.append(couple)
            taken.update(couple)
    return couples
