"""From training rows to a `tails` circuit."""

from dataclasses import replace

import numpy as np

from qpg_cli.config.circuit import MAX_SQUEEZING, CircuitConfig
from qpg_cli.datasets.completion import completed
from qpg_cli.errors import InputError
from qpg_cli.families.driven.circuit import DrivenCircuit, whitening
from qpg_cli.families.driven.fitting.design import Design
from qpg_cli.families.driven.fitting.directions import starting_directions
from qpg_cli.families.driven.fitting.search import CONVERGED, Posterior
from qpg_cli.families.driven.fitting.shortfall import with_portfolio_tails
from qpg_cli.families.driven.fitting.verdict import NO_MISFIT, verdict
from qpg_cli.families.driven.modulated_sources import ModulatedSources
from qpg_cli.families.driven.sources import DrivenSources
from qpg_cli.families.driven.storage import load_linear_map, load_sources
from qpg_cli.families.protocol import FitTask
from qpg_cli.optics import DB_PER_UNIT_SQUEEZING, Floats
from qpg_cli.optics.linear_map import LinearMap
from qpg_cli.optics.normal import elliptical_log_density
from qpg_cli.training.problem import EXACT_RESIDUAL, Fit, Restart
from qpg_cli.training.threads import threads_for

# The laboratory record, 15 dB, lets a source's width vary 32-fold. Kerr sources take 13 dB, since
# the length of their Fock sums grows as exp(2r).
_SQUEEZING, _KERR_SQUEEZING = 15 / DB_PER_UNIT_SQUEEZING, 1.5
_LEAST_SQUEEZING = 0.1


def fit_tails(task: FitTask, portfolio: Floats | None = None) -> Fit:
    """The likeliest circuit among those whose correlations are exactly the target's.

    `portfolio` weighs the standardised rows. Left out, it holds each asset equally.
    """
    standard, config = _standard_rows(task), task.config.circuit
    design = _design(config, len(task.target))
    if portfolio is None:
        deviation = task.moments.deviation
        is_of_returns = task.config.data.kind != "values"
        portfolio = deviation / deviation.max() if is_of_returns else np.ones(len(deviation))
    with threads_for(len(task.target)):
        start = starting_directions(standard, task.target)
        posterior = Posterior(start, design)
        found = posterior.maximise()
        rotation = posterior.rotation(found.point)
        mixing = start.mixing @ rotation
        whole = completed(standard, mixing @ mixing.T)
        point = with_portfolio_tails(posterior, found.point, portfolio @ mixing, whole @ portfolio)
        sources = posterior.settings.sources(point)
        circuit, notes = _circuit(sources, mixing @ whitening(sources.covariance), config)
        logs, normal = _log_densities(circuit, standard)
        gain = float(np.mean(logs - normal))
        judged = verdict(sources, mixing, whole, start.rows @ rotation, gain)

    residuals = circuit.correlation() - task.target
    details = {
        "correlations": "exact" if np.abs(residuals).max() < EXACT_RESIDUAL else "approximate",
        **judged._asdict(),
        "stopped_by": found.stopped_by,
        "log_likelihood": float(
            np.mean(logs - ~np.isnan(standard) @ np.log(task.moments.deviation))
        ),
        "gain_over_normal": gain,
    }
    status = "converged" if found.stopped_by == CONVERGED else "not converged"
    if judged.distribution != NO_MISFIT:
        status, notes = "poor", [*notes, _advice(design, config)]
    mse = float(np.mean(residuals**2))
    trace = np.column_stack([found.losses, np.full(len(found.losses), mse)])
    history = Restart("likelihood", circuit, trace, mse, status, found.stopped_by)
    return Fit(circuit, "likelihood", status, details, tuple(notes), (history,))


def _standard_rows(task: FitTask) -> Floats:
    if task.rows is None:
        raise InputError(
            "circuit.ansatz: tails is fitted to rows of data, and data.kind: correlation has none. "
            "Give prices, returns or values, or set circuit.ansatz: pairs."
        )
    rows = task.rows[~np.isnan(task.rows).all(axis=1)]
    return (rows - task.moments.mean) / task.moments.deviation


def _design(config: CircuitConfig, modes: int) -> Design:
    lowest, highest = config.squeezing_bounds()
    if lowest > 0 or highest < _LEAST_SQUEEZING:
        raise InputError(
            f"circuit.bounds.squeezing is [{lowest:g}, {highest:g}], but circuit.ansatz: tails "
            f"needs it to run from 0 to at least {_LEAST_SQUEEZING:g}. Widen it."
        )
    device, efficiency = config.hardware(), config.per_mode("transmission", modes)
    efficiency *= device.source_efficiency if device else 1
    is_learnt = config.kappa == "learn"
    if not is_learnt and not config.per_mode("kappa", modes).any():
        return Design(min(_SQUEEZING, highest), efficiency, None, has_displacements=not device)
    if device or efficiency.min() < 1:
        raise InputError(
            "circuit.ansatz: tails takes Kerr gates only without loss or a device. Remove "
            "circuit.kappa, and a phase drive on each source stands in for them."
        )
    squeezing = min(_KERR_SQUEEZING, highest)
    return Design(
        squeezing, efficiency, "learn" if is_learnt else config.per_mode("kappa", modes), True
    )


def _circuit(
    detected: DrivenSources, matrix: Floats, config: CircuitConfig
) -> tuple[DrivenCircuit, list[str]]:
    """The map is made of meshes and squeezers where it can be, and else applied after detection."""
    modes, device = len(matrix), config.hardware()
    transmission, sources = config.per_mode("transmission", modes), detected
    if isinstance(detected, ModulatedSources):
        sources = replace(
            detected,
            efficiency=np.full(modes, device.source_efficiency if device else 1.0),
            displacement=detected.displacement / np.sqrt(transmission),
        )
    widest, narrowest = np.linalg.svd(matrix, compute_uv=False)[[0, -1]]
    needed, most = np.log(widest / narrowest) / 2, config.squeezing_bounds()[1]
    lowest_angle, highest_angle = config.bounds.beamsplitter
    if device:
        reason = "On a device, tails has no mesh and no displacement, and so no skew."
    elif transmission.min() < 1:
        reason = "Loss acts on each source, with no amplifier before it."
    elif needed > most:
        limit = "qpg allows" if most == MAX_SQUEEZING else "circuit.bounds.squeezing allows"
        reason = f"Squeezers between meshes would need r = {needed:.3f}, and {limit} {most:g}."
    elif modes > 1 and highest_angle - lowest_angle < np.pi:
        reason = "A mesh would need circuit.bounds.beamsplitter to span π."
    else:
        # This gain squeezes as much as it stretches, which needs the least of either.
        balanced = LinearMap(matrix / np.sqrt(widest * narrowest), lowest_angle)
        # As it will be read back, so that a seed gives the same samples before and after.
        stored = DrivenCircuit(sources, balanced, transmission).stored()
        sources, linear_map = load_sources(stored, modes), load_linear_map(stored, modes)
        return DrivenCircuit(sources, linear_map, transmission), []
    note = f"{reason} The linear map that makes the correlations is applied after detection."
    return DrivenCircuit(sources, LinearMap(matrix), transmission, is_digital=True), [note]


def _log_densities(circuit: DrivenCircuit, standard: Floats) -> tuple[Floats, Floats]:
    """Of the standardised rows, under the finished circuit and under a normal."""
    covariance = circuit.covariance()
    deviation = np.sqrt(covariance.diagonal())
    log_scales, centred = ~np.isnan(standard) @ np.log(deviation), standard * deviation
    normal = elliptical_log_density(centred, np.asarray(np.linalg.cholesky(covariance), float))
    return circuit.log_density(centred + circuit.mean()) + log_scales, normal + log_scales


def _advice(design: Design, config: CircuitConfig) -> str:
    if isinstance(design.kappa, np.ndarray):
        advice = "circuit.kappa is held as given: remove it, or set it to learn."
    elif config.hardware() or design.squeezing < _KERR_SQUEEZING or design.efficiency.min() < 1:
        advice = "Heavy tails need more squeezing and less loss than these sources have."
    else:
        advice = (
            "tails suits one peak with heavy tails. For other shapes, try circuit.ansatz: custom."
        )
    return f"The circuit has the data's correlations, but not its distribution. {advice}"
