"""The filter's stages, each fitted to what the one before leaves."""

import numpy as np

from qpg_cli.datasets.moments import Moments, estimate_moments
from qpg_cli.families.driven.memory import priors
from qpg_cli.families.driven.memory.drift import fit_drift
from qpg_cli.families.driven.memory.filter import Filter, Mixing
from qpg_cli.families.driven.memory.priors import Stage
from qpg_cli.families.driven.memory.volatility import Volatility
from qpg_cli.families.driven.memory.volatility_fit import fit_volatility
from qpg_cli.optics import Floats

# In standard deviations: no one row may set a variance or a correlation.
_LARGEST_MOVE = 12.0


def fit_filter(rows: Floats, moments: Moments) -> Filter:
    """To `rows` (T, N), oldest first, which may hold NaN."""
    moves = np.ascontiguousarray(((rows - moments.mean) / moments.deviation).T)
    variance, direction = _leading_factor(moments.correlation)
    exposure = variance * direction**2
    assets, levels = _fitted(priors.ASSETS, moves, direction, exposure, None)
    calmed = moves / levels
    mixing = _mixing(calmed)
    references = mixing.references(direction, levels)
    sized = mixing.shocks(calmed) * references
    # A shock that its assets' holes always hide is taken to be a typical one.
    is_hidden = np.isnan(sized).mean(axis=1) > 1 - 10 / len(rows)
    sized[is_hidden] = references[is_hidden] * (-1) ** np.arange(len(rows))

    ones = np.ones(len(moves))
    market, market_levels = _fitted(priors.MARKET, sized[:1], ones[:1], ones[:1], references[:1])
    even = ones[1:] / np.sqrt(len(ones) - 1 or 1)
    own, own_levels = _fitted(priors.OWN_SHOCKS, sized[1:], even, ones[1:], references[1:])
    shocks = sized / np.concatenate([market_levels, own_levels])
    widths = np.sqrt(np.nanmean(_trimmed(shocks) ** 2, axis=1))
    drift = fit_drift(shocks / widths[:, None])
    return Filter(moments.mean, moments.deviation, assets, mixing, market, own, widths, drift)


def _trimmed(series: Floats) -> Floats:
    """Each row of `series`, clipped at `_LARGEST_MOVE` of a deviation that outliers hardly move."""
    reach = _LARGEST_MOVE * np.sqrt(np.pi / 2) * np.nanmean(np.abs(series), axis=1, keepdims=True)
    return np.clip(series, -reach, reach)


def _fitted(
    stage: Stage, moves: Floats, direction: Floats, exposure: Floats, reference: Floats | None
) -> tuple[Volatility, Floats]:
    volatility = fit_volatility(stage, moves, direction, exposure, reference)
    averages = volatility.history(volatility.at_rest(), moves)[..., :-1]
    return volatility, volatility.level(averages, reference)


def _leading_factor(correlation: Floats) -> tuple[float, Floats]:
    """Its variance and its direction, in which most assets rise."""
    values, vectors = np.linalg.eigh(correlation)
    return values[-1], vectors[:, -1] * np.copysign(1, vectors[:, -1].sum())


def _mixing(calmed: Floats) -> Mixing:
    """The symmetric root keeps each shock close to one asset. A reflection brings in the market."""
    moments = estimate_moments(_trimmed(calmed).T, shrunk=True)
    values, vectors = np.linalg.eigh(moments.correlation)
    root = moments.deviation[:, None] * (vectors * np.sqrt(values)) @ vectors.T
    _, market = _leading_factor(moments.correlation)
    replaced = np.argmax(np.abs(market) * (~np.isnan(calmed)).mean(axis=1))
    mirror = market * np.sign(market[replaced])
    mirror[replaced] += 1
    reflection = np.eye(len(market)) - 2 * np.outer(mirror, mirror) / (mirror @ mirror)
    others = np.delete(np.arange(len(market)), replaced)
    return Mixing(root @ np.column_stack([market, reflection[:, others]]), others)
