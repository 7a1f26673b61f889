"""Third and fourth cumulants of outputs that mix sources which are independent given the drives.

A table holds moments or cumulants in normal order, by the powers of (a₁, a₁†, a₂, a₂†, …). From
the third on, a quadrature's cumulants are the same in normal order, and vacuum adds nothing.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from qpg_cli.interop.standalone.gaussian_optics import RandomTurns

Powers = tuple[int, ...]
Table = dict[Powers, np.ndarray]
_HIGHEST_ORDER = 4
_NEGLIGIBLE_LEVEL = 1e-17
# Levels of the shared drives times modes squared: several seconds of matrix products.
_MOST_WORK = 4e8
_BLOCK_VALUES = 2**19


class SourceGroup(NamedTuple):
    """Sources of one size. `modes` has a row a source, and each moment an entry a source."""

    modes: np.ndarray
    moments: Table


def all_powers(variables: int) -> list[Powers]:
    """By rising order."""
    every = product(range(_HIGHEST_ORDER + 1), repeat=variables)
    return sorted((powers for powers in every if 0 < sum(powers) <= _HIGHEST_ORDER), key=sum)


def _lower_terms(powers: Powers, cumulants: Table, moments: Table) -> np.ndarray | int:
    """A moment less its cumulant."""
    lead = np.arange(len(powers)) == np.flatnonzero(powers)[0]
    rest, total = powers - lead.astype(int), 0
    for taken in product(*map(range, rest + 1)):
        if any(left := tuple(rest - taken)):
            ways = math.prod(map(math.comb, rest, taken))
            total = total + ways * cumulants[tuple(lead.astype(int) + taken)] * moments[left]
    return total


def cumulants_of(moments: Table) -> Table:
    """
    >>> cumulants_of({(1,): 1, (2,): 2, (3,): 5, (4,): 15})  # Poisson's
    {(1,): 1, (2,): 1, (3,): 1, (4,): 1}
    """
    cumulants: Table = {}
    for powers, moment in moments.items():
        cumulants[powers] = moment - _lower_terms(powers, cumulants, moments)
    return cumulants


def moments_of(cumulants: Table) -> Table:
    moments: Table = {}
    for powers, cumulant in cumulants.items():
        moments[powers] = cumulant + _lower_terms(powers, cumulants, moments)
    return moments


def _monomial(values: np.ndarray, modes: np.ndarray, powers: Powers) -> np.ndarray:
    """Π v^q·conj(v)^p over each source's modes, for `values` with a mode on the last axis."""
    found = np.ones(1)
    for place, power in enumerate(powers):
        for _ in range(power):
            own = values[..., modes[:, place // 2]]
            found = found * (own.conj() if place % 2 else own)
    return found


def _under_own_drives(group: SourceGroup, drives: Sequence[RandomTurns]) -> Table:
    moments = dict(group.moments)
    for drive, powers, mode in product(drives, moments, range(group.modes.shape[1])):
        net = powers[2 * mode] - powers[2 * mode + 1]
        turns = drive.turns[:, group.modes[:, mode]]
        moments[powers] = moments[powers] * (drive.probabilities @ turns**net)
    return moments


def _joint_levels(
    drives: Sequence[RandomTurns], most: float
) -> tuple[np.ndarray, np.ndarray] | None:
    """Each drive's level, in rows, and the rows' probabilities. None if there are too many."""
    levels, chances = np.zeros((1, 0), int), np.ones(1)
    for drive in drives:
        if len(chances) * len(drive.probabilities) > 100 * most:
            return None
        together = np.outer(chances, drive.probabilities)
        old, new = np.nonzero(together > _NEGLIGIBLE_LEVEL)
        levels, chances = np.column_stack([levels[old], new]), together[old, new]
    return (levels, chances) if len(chances) <= most else None


def output_cumulants(
    groups: Sequence[SourceGroup], drives: Sequence[RandomTurns], weights: np.ndarray
) -> np.ndarray | None:
    """The third and the fourth of 2·Re(z·a), for each row z. None if that would take too long."""
    shared, modes = [drive for drive in drives if drive.is_shared], weights.shape[1]
    if not (joint := _joint_levels(shared, _MOST_WORK / max(modes, 20) ** 2)):
        return None
    own = [drive for drive in drives if not drive.is_shared]
    tables = [(group.modes, cumulants_of(_under_own_drives(group, own))) for group in groups]
    mixed = np.zeros((_HIGHEST_ORDER, len(weights)))
    for start in range(0, len(joint[1]), size := _BLOCK_VALUES // modes):
        levels, chances = (part[start : start + size] for part in joint)
        turns = np.ones((len(levels), modes), complex)
        for drive, level in zip(shared, levels.T, strict=True):
            turns *= drive.turns[level]
        given = dict.fromkeys(all_powers(1), np.zeros((len(levels), len(weights))))
        for order, term in _terms(tables, turns, weights):
            given[order,] = given[order,] + term
        mixed += [chances @ moment for moment in moments_of(given).values()]
    return np.array(list(cumulants_of(dict(zip(all_powers(1), mixed, strict=True))).values())[2:])


def _terms(
    tables: Sequence[tuple[np.ndarray, Table]], turns: np.ndarray, weights: np.ndarray
) -> Iterator[tuple[int, np.ndarray]]:
    """The parts of each order's cumulant, by level and output."""
    for modes, cumulants in tables:
        for powers, cumulant in cumulants.items():
            if cumulant.any():
                ways = math.factorial(sum(powers)) / math.prod(map(math.factorial, powers))
                turned = ways * cumulant * _monomial(turns, modes, powers)
                yield sum(powers), (turned @ _monomial(weights, modes, powers).T).real
