"""From training rows in time order to a circuit with memory."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

import numpy as np

from qpg_cli import progress
from qpg_cli.datasets.moments import Moments
from qpg_cli.errors import InputError
from qpg_cli.families.driven.circuit import DrivenCircuit
from qpg_cli.families.driven.memory.feed_forward import FeedForward
from qpg_cli.families.driven.memory.filter import Filter
from qpg_cli.families.driven.memory.filter_fit import fit_filter
from qpg_cli.families.driven.memory.long_run import steadied
from qpg_cli.families.protocol import FitTask, MemoryFit
from qpg_cli.optics import Floats
from qpg_cli.optics.circuit import NoExactForm, correlation_of
from qpg_cli.training.problem import SINGULAR_EIGENVALUE, Fit
from qpg_cli.training.threads import threads_for

# In standard deviations. A larger innovation is a flaw in the data, such as a stale price's end.
_LARGEST_INNOVATION = 25.0


def fit_memory(
    task: FitTask, as_of: str | None, fit_sources: Callable[[FitTask], Fit]
) -> MemoryFit:
    """The filter first; then an ordinary circuit for the rows as an average day would give them."""
    rows, moments = task.rows, task.moments
    assert rows is not None
    if np.linalg.eigvalsh(moments.correlation)[0] < SINGULAR_EIGENVALUE:
        raise InputError(
            "The correlation matrix is singular, so circuit.memory has no likelihood to fit. Set "
            "data.correlation: shrunk, or leave out the assets that others determine."
        )
    with threads_for(rows.shape[1]), progress.task("Fitting the memory"):
        filter = fit_filter(rows, moments)
        history = filter.follow(filter.at_rest(), rows)
        calmed = np.clip(history.finish().rows, -_LARGEST_INNOVATION, _LARGEST_INNOVATION)
    calmed = np.where(np.isnan(rows), np.nan, calmed @ filter.mixing.matrix.T)
    usual = _moments_of(filter.mixing.matrix)
    fit = fit_sources(replace(task, moments=usual, rows=calmed))
    covariance = moments.correlation * np.outer(moments.deviation, moments.deviation)
    innovations = _innovations(fit.circuit, usual, filter)
    memory = FeedForward(filter, innovations, filter.at_rest(), as_of, len(rows), covariance)
    with threads_for(rows.shape[1]), progress.task("Steadying long paths"):
        filter = steadied(filter, history.sized, memory.draw_innovations)
        history = filter.follow(filter.at_rest(), rows)
        found = history.finish()
    memory = replace(memory, filter=filter, state=found.state)
    details = {key: value for key, value in fit.details.items() if "likelihood" not in key}
    details.pop("gain_over_normal", None)
    with suppress(NoExactForm):
        details |= _scores(float(memory.scores(rows, history, found).mean()), rows, moments)
    target = _moments_of(memory.filter.day_map(memory.state)[1]).correlation
    return MemoryFit(memory, target, replace(fit, details=details))


def _moments_of(mixing: Floats) -> Moments:
    covariance = mixing @ mixing.T
    return Moments(
        np.zeros(len(mixing)), np.sqrt(covariance.diagonal()), correlation_of(covariance)
    )


def _innovations(circuit: DrivenCircuit, moments: Moments, filter: Filter) -> DrivenCircuit:
    """The same sources, with outputs that are uncorrelated and of variance 1."""
    scale = moments.deviation / np.sqrt(circuit.covariance().diagonal())
    return circuit.with_linear_map(filter.mixing.inverse * scale @ circuit.linear_map.matrix)


def _scores(mean: float, rows: Floats, moments: Moments) -> dict[str, float]:
    """The normal's mean score is that of its own samples, row for row."""
    patterns, counts = np.unique(~np.isnan(rows), axis=0, return_counts=True)
    entropies = [
        np.linalg.slogdet(2 * np.pi * np.exp(1) * moments.correlation[np.ix_(seen, seen)])[1] / 2
        + np.log(moments.deviation[seen]).sum()
        for seen in patterns
    ]
    return {
        "log_likelihood": mean,
        "gain_over_normal": mean + float(counts @ entropies) / len(rows),
    }
