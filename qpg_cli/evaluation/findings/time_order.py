"""Order in time that independent rows cannot have."""

import math
from collections.abc import Iterator

import numpy as np

from qpg_cli.evaluation.comparison import ModelComparison
from qpg_cli.evaluation.findings.finding import STANDARD_ERRORS, Finding
from qpg_cli.evaluation.persistence import autocorrelations, clustering_scores
from qpg_cli.optics import Floats

_LEAST_AUTOCORRELATION = 0.3


def serial_dependence(comparison: ModelComparison, training: Floats) -> Iterator[Finding]:
    assets, least = comparison.model.assets, STANDARD_ERRORS / math.sqrt(len(training))
    (levels,) = autocorrelations(training, 1)
    if (is_dependent := np.abs(levels) > max(least, _LEAST_AUTOCORRELATION)).any():
        worst = int(np.abs(levels).argmax())
        yield Finding(
            "serial_dependence",
            f"Order in time is not captured: {is_dependent.sum()} of {len(assets)} series depend "
            f"on their last value (lag-1 autocorrelation reaches {levels[worst]:.2f}, for "
            f"{assets[worst]}). The circuit and the baselines draw each row independently, so "
            "their samples are not a time series."
            + " Memory sets volatilities and correlations, not the mean."
            * bool(comparison.day),
        )
    if comparison.day:
        return
    # A market's calm and rough spells show best in the portfolio.
    scores = clustering_scores(comparison.scoring.gains(training))
    if (is_clustered := scores > STANDARD_ERRORS + math.log10(len(scores)) / 2).any():
        names = np.array(["the portfolio", *assets])[np.argsort(-scores)[: is_clustered.sum()]]
        yield Finding(
            "volatility_clustering",
            f"Order in time is not captured: large moves follow large moves, in "
            f"{', '.join(names[:3])}{f' and {len(names) - 3:,} more' * (len(names) > 3)}. The "
            "circuit and the baselines draw each row independently, so their risk figures are "
            "long-run averages over calm and rough spells. 'qpg forecast' gives tomorrow's.",
        )
