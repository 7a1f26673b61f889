"""Each squeezer as a factor: how much of the assets' variance it carries, and whose."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from qpg_cli.optics import Floats
from qpg_cli.optics.circuit import Circuit
from qpg_cli.optics.gates import SQUEEZERS, Column
from qpg_cli.optics.moments import (
    NONLINEAR,
    propagated,
    response,
    source_modes,
    split_at_mesh,
    state_after,
)
from qpg_cli.optics.settings import wrapped

_NEGLIGIBLE_SHARE = 1e-4
_ROUNDING = 1e-12
# Shares of a factor's own weight.
_ONE_ASSET, _OPPOSED = 0.7, 0.05


@dataclass(frozen=True, eq=False)
class Factor:
    """A position inside the circuit, and how far it moves each output, in standard deviations.

    The factors of one layer are uncorrelated, so these `loadings` are correlations.
    The sign is arbitrary, so it is chosen to make the loadings mostly positive.
    """

    name: str
    loadings: Floats

    @classmethod
    def signed(cls, name: str, loadings: Floats) -> "Factor":
        return cls(name, loadings if loadings @ np.abs(loadings) >= 0 else -loadings)

    @property
    def share(self) -> float:
        """The part of an asset's variance that it explains, averaged over the assets."""
        return float(np.mean(self.loadings**2))

    def strongest(self, count: int) -> list[int]:
        return np.argsort(-np.abs(self.loadings), kind="stable")[:count].tolist()


@dataclass(frozen=True, eq=False)
class Source:
    """One mode or a pair, before the first mesh. Each setting is summed over its gates.

    A pair has two factors, the sum and the difference of its modes. So has a mode whose x and p
    both reach the detectors. There are none if a Kerr gate or a subtraction follows the mesh.
    `mean_photons` is before any loss.
    """

    name: str
    modes: tuple[int, ...]
    squeezing: float
    phase: float
    kappa: float
    displacement: float
    mean_photons: float
    factors: Sequence[Factor]

    @property
    def share(self) -> float:
        return sum(factor.share for factor in self.factors)


def sources_of(circuit: Circuit) -> list[Source]:
    """In mode order. Their shares, and that of the noise from loss and jitter, add up to 1."""
    before, after = split_at_mesh(circuit)
    groups = source_modes(before, circuit.modes)
    names = [f"S{'₂' * (len(group) - 1)}({','.join(map(str, group))})" for group in groups]
    factors: Sequence[Sequence[Factor]] = [()] * len(groups)
    if not any(column.kind in NONLINEAR for column in after):
        covariance = state_after(circuit, before).quadrature_covariance()
        factors = _source_factors(
            dict(zip(names, groups, strict=True)), covariance, _reach(circuit, after)
        )
    photons = state_after(circuit, [column for column in before if column.kind != "loss"]).photons
    squeezing, phases, kappa, of_x, of_p = (
        _summed(before, kinds, circuit.modes)
        for kinds in (SQUEEZERS, ["phase"], ["kerr"], ["displace_x"], ["displace_p"])
    )
    return [
        Source(
            name,
            group,
            float(squeezing[own].sum()),
            float(wrapped(phases[own].sum())),
            float(wrapped(kappa[own].sum())),
            float(np.linalg.norm([of_x[own], of_p[own]])),
            float(photons[own].sum()),
            its_factors,
        )
        for name, group, own, its_factors in zip(
            names, groups, map(list, groups), factors, strict=True
        )
    ]


def _summed(columns: Sequence[Column], kinds: Sequence[str], modes: int) -> Floats:
    """The values of these gates, each on its first mode. Ancillas are left out."""
    total = np.zeros(modes)
    for column in columns:
        if column.kind in kinds and column.modes[0, 0] < modes:
            total[column.modes[:, 0]] += column.values
    return total


def _reach(circuit: Circuit, channel: Sequence[Column]) -> Floats:
    """How many of its standard deviations each output moves with each x, and then each p."""
    moved = np.hstack(response(channel, circuit.modes))
    if circuit.readout is not None:
        moved = circuit.readout @ moved
    return moved / np.sqrt(circuit.covariance().diagonal())[:, None]


def _source_factors(
    sources: dict[str, tuple[int, ...]], covariance: Floats, reach: Floats
) -> list[list[Factor]]:
    """A shared drive correlates displaced sources a little. Each takes an even part of that."""
    modes, labels, directions = len(reach), [], []
    for name, group in sources.items():
        own = np.array(group)
        axes = {"": np.ones(1)}
        if len(own) == 2:
            axes = {" sum": np.array([1, 1]) / 2**0.5, " difference": np.array([1, -1]) / 2**0.5}
        if np.abs(reach[:, modes + own]).max() > _ROUNDING:
            own = np.concatenate([own, modes + own])
            widest_first = np.linalg.eigh(covariance[np.ix_(own, own)])[1].T[::-1]
            axes = {f" axis {number}": axis for number, axis in enumerate(widest_first, 1)}
        for suffix, axis in axes.items():
            labels.append((name, name + suffix))
            directions.append(np.zeros(2 * modes))
            directions[-1][own] = axis
    basis = np.array(directions)
    among = basis @ covariance @ basis.T
    deviation = np.sqrt(among.diagonal().clip(_ROUNDING))
    eigenvalues, vectors = np.linalg.eigh(among / np.outer(deviation, deviation))
    root = vectors * np.sqrt(eigenvalues.clip(0)) @ vectors.T
    found: dict[str, list[Factor]] = {name: [] for name in sources}
    for (name, label), loadings in zip(labels, (reach @ basis.T * deviation @ root).T, strict=True):
        found[name].append(Factor.signed(label, loadings))
    return list(found.values())


def stretch_factors(circuit: Circuit) -> list[tuple[Factor, float]]:
    """The modes as they leave the stretch, each with its squeezing.

    They are correlated, so each one counts only for what it adds to the wider ones.
    """
    sources, channel = split_at_mesh(circuit)
    if not (end := next((i for i, c in enumerate(channel, 1) if c.layer == "stretch"), 0)):
        return []
    entering = state_after(circuit, sources).real()
    covariance = propagated(entering, channel[:end], circuit.drives).covariance()
    order = np.argsort(-covariance.diagonal(), kind="stable")
    added = _reach(circuit, channel[end:])[:, order] @ np.linalg.cholesky(
        covariance[np.ix_(order, order)]
    )
    squeezing = _summed(channel[end - 1 : end], SQUEEZERS, circuit.modes).tolist()
    return [
        (Factor.signed(f"stretch({mode})", loadings), squeezing[mode])
        for mode, loadings in enumerate(added[:, np.argsort(order)].T)
    ]


def pattern(factor: Factor, assets: Sequence[str], common: str = "market") -> str:
    """A reading of the loadings in a few words. `common` names what most assets share.

    >>> for loadings in ([0.8, 0.7, 0.6], [0.5, 0.4, -0.6], [0.1, 0.9, 0.1]):
    ...     print(pattern(Factor("", np.array(loadings)), ["A", "B", "Bond"]))
    market: all together
    A, B against Bond
    mostly B
    >>> pattern(Factor("", np.array([0.38, 0.38, 0.38, 0.95])), "ABCD")
    'mostly D'
    """
    if factor.share < _NEGLIGIBLE_SHARE:
        return "almost nothing"
    loadings = factor.loadings
    weights = loadings**2 / (loadings @ loadings)
    mostly = f"mostly {assets[int(weights.argmax())]}"
    if weights.max() > _ONE_ASSET:
        return mostly
    rising, falling = (_leaders(weights * (sign * loadings > 0), assets) for sign in (1, -1))
    is_opposed = weights[loadings < 0].sum() > _OPPOSED
    if (loadings > 0.4).mean() > 0.5:
        if is_opposed:
            return f"{common}, against {falling}"
        return f"{common}: {'all' if loadings.min() > 0 else 'most'} together"
    if is_opposed:
        return f"{rising} against {falling}"
    return mostly if rising in assets else f"{rising} together"


def _leaders(weights: Floats, assets: Sequence[str], most: int = 3) -> str:
    leading = np.argsort(-weights, kind="stable")[: int((weights > weights.max() / 4).sum())]
    return ", ".join(assets[i] for i in leading[:most]) + (", …" if len(leading) > most else "")
