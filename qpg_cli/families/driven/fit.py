"""From training rows to a `tails` circuit."""

from dataclasses import replace

import numpy as np

from qpg_cli.datasets.moments import estimate_moments
from qpg_cli.errors import InputError
from qpg_cli.families.driven.ancillas import Ancillas
from qpg_cli.families.driven.circuit import DrivenCircuit
from qpg_cli.families.driven.directions import symmetric_power
from qpg_cli.families.driven.search import Estimate, Posterior
from qpg_cli.model import Model
from qpg_cli.optics import DB_PER_UNIT_SQUEEZING, Floats
from qpg_cli.optics.linear_map import LinearMap
from qpg_cli.optics.sources import Sources
from qpg_cli.training.problem import SINGULAR_EIGENVALUE, Fit, Problem, Restart
from qpg_cli.training.threads import threads_for

# 13 dB: a source's width can then vary 20-fold.
SOURCE_SQUEEZING = 1.5
_LEAST_SOURCE_SQUEEZING = 0.1
# The most that loss may add to the variance in any direction; the first that the bounds allow.
_NOISE_SHARES = (0.1, 0.2, 0.4, 0.6, 0.8, 0.95)


def fit_tails(problem: Problem, observations: Floats | None, learns_kappa: bool = True) -> Fit:
    """The likeliest circuit among those whose correlations are exactly the target's."""
    rows = _checked_rows(problem, observations)
    _check_bounds(problem)
    most = problem.squeezing_bounds[1]
    squeezing = min(SOURCE_SQUEEZING, most)
    standard = (rows - rows.mean(axis=0)) / rows.std(axis=0, ddof=1)
    kappa = None if learns_kappa else problem.kappa
    with threads_for(problem.modes):
        found = Posterior(standard, problem.target, squeezing, np.tanh(most) ** 2, kappa).maximise()
        circuit, noise_share = _with_linear_map(_sources(problem, squeezing, found), problem, found)

    mse = float(np.mean((circuit.correlation() - problem.target) ** 2))
    trace = np.column_stack([found.losses, np.full(len(found.losses), mse)])
    stopped_by = "no further gain" if found.has_converged else "the limit on steps"
    history = Restart("likelihood", circuit, trace, mse, "exact", stopped_by)
    details = (
        {"loss_noise_share": noise_share}
        if circuit.is_lossy
        else _scores(circuit, rows, problem.target)
    )
    notes = []
    if not learns_kappa:
        notes.append("circuit.kappa is held as given. Remove it, and tails learns each mode's κ.")
    if circuit.is_lossy:
        notes.append(
            "Under loss the density has no exact form, so the likelihood that was maximised, and "
            "its trace, are those of the circuit without loss. The last squeezers make up for the "
            f"loss: the correlations are exact, and vacuum noise is at most {noise_share:.0%} of "
            "the variance in any direction."
        )
    return Fit(circuit, "likelihood", "exact", details, tuple(notes), (history,))


def _scores(circuit: DrivenCircuit, rows: Floats, target: Floats) -> dict[str, float]:
    """From the finished circuit's whole density, not from the search's tables."""
    count, modes = rows.shape
    mean = float(
        Model.matching(circuit, ("",) * modes, "values", estimate_moments(rows))
        .log_density(rows)
        .mean()
    )
    log_volume = np.linalg.slogdet(target)[1] / 2 + np.log(rows.std(axis=0, ddof=1)).sum()
    normal = -modes / 2 * (np.log(2 * np.pi) + 1 - 1 / count) - log_volume
    return {"log_likelihood": mean, "gain_over_normal": float(mean - normal)}


def _checked_rows(problem: Problem, observations: Floats | None) -> Floats:
    if observations is None:
        raise InputError(
            "circuit.ansatz: tails is fitted to rows of data, and data.kind: correlation has none. "
            "Give prices, returns or values, or set circuit.ansatz: pairs."
        )
    if len(observations) <= problem.modes:
        raise InputError(
            f"circuit.ansatz: tails needs more observations than assets, but has "
            f"{len(observations)} for {problem.modes}: the correlation matrix is singular. "
            "Use more rows or fewer assets, or set circuit.ansatz: single."
        )
    values, vectors = np.linalg.eigh(problem.target)
    if values[0] < SINGULAR_EIGENVALUE:
        raise InputError(
            f"The correlation matrix is singular: other assets determine asset number "
            f"{np.abs(vectors[:, 0]).argmax() + 1}, so circuit.ansatz: tails has no likelihood to "
            "fit. Leave it out with data.assets, or set circuit.ansatz: single."
        )
    return observations


def _check_bounds(problem: Problem) -> None:
    lowest, highest = problem.squeezing_bounds
    if lowest > 0 or highest < _LEAST_SOURCE_SQUEEZING:
        raise InputError(
            f"circuit.bounds.squeezing is [{lowest:g}, {highest:g}], but circuit.ansatz: tails "
            f"needs it to run from 0 to at least {_LEAST_SOURCE_SQUEEZING:g}: the squeezers "
            "between its meshes take whatever values the correlations need. Widen it."
        )
    if not problem.allows_every_mesh:
        lowest, highest = problem.angle_bounds
        raise InputError(
            f"circuit.bounds.beamsplitter is [{lowest}, {highest}], but circuit.ansatz: tails "
            f"needs a range of at least π ({np.pi}). Widen it."
        )


def _sources(problem: Problem, squeezing: float, found: Estimate) -> DrivenCircuit:
    """The circuit as far as its first mesh."""
    phases, kappa, *cross_kerr = found.sources.settings
    amplitudes = np.minimum(np.arctanh(np.sqrt(found.sources.ratios)), problem.squeezing_bounds[1])
    sources = Sources(np.full(problem.modes, squeezing), phases, kappa)
    drive = Ancillas(amplitudes, np.array(cross_kerr))
    return DrivenCircuit(sources, drive, LinearMap(np.eye(problem.modes)), problem.transmission)


def _with_linear_map(
    sources: DrivenCircuit, problem: Problem, found: Estimate
) -> tuple[DrivenCircuit, float]:
    """Add A = (g·C − ν)^½·Q·diag(1/σ) as mesh, squeezers, mesh. Also gives the noise's share.

    Loss adds the noise ν = (1 − η)/η, so the outputs' correlations are C for any gain g.
    """
    target, most = problem.target, problem.squeezing_bounds[1]
    left, _, right = np.linalg.svd(symmetric_power(target, 0.5) @ found.unmixing)
    rotation = left @ right / np.sqrt(sources.source_variances())
    noise = (1 - problem.transmission) / problem.transmission
    whitening = symmetric_power(target, -0.5)
    loudest = np.linalg.eigvalsh((whitening * noise) @ whitening)[-1]
    widths = np.linalg.svd(symmetric_power(target, 0.5) @ rotation, compute_uv=False)
    # This gain squeezes as much as it stretches, which needs the least of either.
    balanced, needed = 1 / (widths[0] * widths[-1]), np.inf
    for share in _NOISE_SHARES if loudest else _NOISE_SHARES[:1]:
        gain = max(balanced, loudest / share)
        left, widths, right = np.linalg.svd(
            symmetric_power(gain * target - np.diag(noise), 0.5) @ rotation
        )
        needed = min(needed, np.abs(np.log(widths)).max())
        if needed <= most:
            settings = LinearMap(left * widths @ right, problem.angle_bounds[0]).settings
            # The sources are even, so their signs drop out.
            stored = LinearMap.of_settings(replace(settings, signs=np.ones(problem.modes)))
            return replace(sources, linear_map=stored), float(loudest / gain)
    limits = "circuit.bounds.squeezing" + (" or circuit.transmission" if loudest else "")
    raise InputError(
        f"For exact correlations, circuit.ansatz: tails needs squeezing of r = {needed:.3f} "
        f"({needed * DB_PER_UNIT_SQUEEZING:.1f} dB) between its meshes, but the bound is "
        f"r = {most:g}. Raise {limits}, "
        "leave out assets that nearly repeat others, or set circuit.ansatz: single."
    )
