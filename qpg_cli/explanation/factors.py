"""Each squeezer as a factor: how much of the assets' variance it carries, and whose."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from qpg_cli.optics import Floats
from qpg_cli.optics.circuit import Circuit
from qpg_cli.optics.moments import position_map, source_covariance, sources_in, split_at_mesh

_NEGLIGIBLE_SHARE = 1e-4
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
    """A squeezer at the input. `phase` and `kappa` are summed over its modes.

    A pair has two uncorrelated factors, the sum and the difference of its modes.
    """

    name: str
    modes: tuple[int, ...]
    squeezing: float
    phase: float
    kappa: float
    factors: Sequence[Factor]

    @property
    def mean_photons(self) -> float:
        """At the source, before any loss."""
        return len(self.modes) * float(np.sinh(self.squeezing) ** 2)

    @property
    def share(self) -> float:
        return sum(factor.share for factor in self.factors)


def sources_of(circuit: Circuit) -> list[Source]:
    """In mode order. Their shares, and that of the vacuum that loss lets in, add up to 1."""
    before, after = split_at_mesh(circuit)
    sources = sources_in(before, circuit.modes)
    covariance = source_covariance(before, circuit.modes)
    reach = _standardising(circuit)[:, None] * position_map(after, circuit.modes)
    found = []
    for modes, squeezing in zip(sources.layout.source_modes(), sources.squeezing, strict=True):
        own, numbers = list(modes), ",".join(map(str, modes))
        name = f"S₂({numbers})" if len(modes) == 2 else f"S({numbers})"
        directions = {name: np.ones(1)}
        if len(modes) == 2:
            directions = {f"{name} sum": np.array([1, 1]), f"{name} difference": np.array([1, -1])}
        factors = []
        for label, direction in directions.items():
            variance = float(direction @ covariance[np.ix_(own, own)] @ direction)
            loadings = reach[:, own] @ direction * np.sqrt(max(variance, 0)) / len(modes)
            factors.append(Factor.signed(label, loadings))
        phase, kappa = sources.phases[own].sum() % (2 * np.pi), sources.kappa[own].sum()
        found.append(Source(name, modes, float(squeezing), float(phase), float(kappa), factors))
    return found


def stretch_factors(circuit: Circuit) -> list[Factor]:
    """The modes as they leave the stretch. They are correlated, so each one counts only for what
    it adds to the wider ones.
    """
    sources, channel = split_at_mesh(circuit)
    if not (end := next((i for i, column in enumerate(channel, 1) if column.kind == "squeeze"), 0)):
        return []
    before, turn = (position_map(part, circuit.modes) for part in (channel[:end], channel[end:]))
    covariance = before @ source_covariance(sources, circuit.modes) @ before.T
    order = np.argsort(-covariance.diagonal(), kind="stable")
    added = turn[:, order] @ np.linalg.cholesky(covariance[np.ix_(order, order)])
    loadings = _standardising(circuit)[:, None] * added[:, np.argsort(order)]
    return [Factor.signed(f"stretch({mode})", column) for mode, column in enumerate(loadings.T)]


def _standardising(circuit: Circuit) -> Floats:
    """The gains that give each output variance 1."""
    return circuit.covariance().diagonal() ** -0.5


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
