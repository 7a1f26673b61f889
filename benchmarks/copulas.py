"""The copula models that a quant would fit: Student t marginals, joined by a normal or a vine."""

import numpy as np
import pyvinecopulib as pv
from scipy import special, stats

from benchmarks.timing import cpu_time
from qpg_cli.optics import Floats

FAMILIES = ("indep", "gaussian", "student", "clayton", "gumbel", "frank")
_EDGE = 1e-10


class Marginals:
    """A Student t for each column, by maximum likelihood."""

    def __init__(self, rows: Floats) -> None:
        width = rows.std(axis=0)
        degrees, centre, scale = np.transpose([stats.t.fit(column) for column in (rows / width).T])
        self.fitted = stats.t(degrees, centre * width, scale * width)

    def uniform(self, rows: Floats) -> Floats:
        return np.asfortranarray(self.fitted.cdf(rows).clip(_EDGE, 1 - _EDGE))

    def log_density(self, rows: Floats) -> Floats:
        return self.fitted.logpdf(rows).sum(axis=1)


class GaussianCopula:
    def __init__(self, rows: Floats, marginals: Marginals) -> None:
        self._marginals = marginals
        self._joint = stats.multivariate_normal(cov=np.corrcoef(self._scores(rows).T))

    def _scores(self, rows: Floats) -> Floats:
        return special.ndtri(self._marginals.uniform(rows))

    def log_density(self, rows: Floats) -> Floats:
        scores = self._scores(rows)
        copula = self._joint.logpdf(scores) - stats.norm.logpdf(scores).sum(axis=1)
        return copula + self._marginals.log_density(rows)


class Vine:
    """Structure and families chosen by pyvinecopulib's defaults, on one thread."""

    def __init__(self, rows: Floats, marginals: Marginals) -> None:
        self._marginals = marginals
        families = [getattr(pv.BicopFamily, name) for name in FAMILIES]
        controls = pv.FitControlsVinecop(family_set=families, num_threads=1)
        self._vine = pv.Vinecop.from_data(marginals.uniform(rows), controls=controls)

    def log_density(self, rows: Floats) -> Floats:
        copula = np.log(self._vine.pdf(self._marginals.uniform(rows)))
        return copula + self._marginals.log_density(rows)

    def sample_uniform(self, shots: int) -> Floats:
        return self._vine.sample(shots, seeds=[0])


_VINES: dict[bytes, tuple[Vine, float]] = {}


def fitted_vine(rows: Floats) -> tuple[Vine, float]:
    """With its CPU seconds. A fit can take minutes, so the tables of one run share it."""
    if (key := rows.tobytes()) not in _VINES:
        _VINES[key] = cpu_time(Vine, rows, Marginals(rows))
    return _VINES[key]
