"""From a target and a device to the circuit that fits best on it."""

import numpy as np

from qpg_cli.config.train import TrainConfig
from qpg_cli.errors import InputError
from qpg_cli.optics import DB_PER_UNIT_SQUEEZING, Floats
from qpg_cli.optics.device import Device
from qpg_cli.optics.device_circuit import DeviceCircuit
from qpg_cli.optics.mesh import fold_angles
from qpg_cli.training.device.response import Chip
from qpg_cli.training.device.search import Placement, Search
from qpg_cli.training.problem import EXACT_RESIDUAL, Fit, Problem, Restart
from qpg_cli.training.spectrum import source_phases
from qpg_cli.training.threads import threads_for

# A gradient keeps the moments after every column: at this depth × N², 0.7 GB with jitter.
MAX_MOMENTS = 2 * 10**7
# For `refit_mse`: the most steps, and the most work in depth × N² × steps.
_REFIT_STEPS, _REFIT_WORK = 15, 2e7


def fit_for_device(problem: Problem, device: Device, train: TrainConfig) -> Fit[DeviceCircuit]:
    """Least squares on the correlations, over the settings and the assets' places."""
    if train.method != "direct":
        raise InputError(
            f"train.method: {train.method} cannot fit splitter loss, jitter, a short mesh, or loss "
            "before Kerr gates. Set train.method: direct, which fits a device by least squares."
        )
    if device.columns(problem.modes) * problem.modes**2 > MAX_MOMENTS:
        raise InputError(
            f"A fit for a device is limited to depth × modes² = {MAX_MOMENTS:,}, and this one has "
            f"{device.columns(problem.modes)} columns on {problem.modes} modes. Set circuit.depth "
            f"to {MAX_MOMENTS // problem.modes**2} or less, or choose fewer with data.assets."
        )
    chip = Chip(problem.layout, problem.kappa, problem.transmission, device)
    with threads_for(problem.modes):
        search = Search(problem, chip, train.max_evaluations)
        circuit = _realised(problem, chip, search.best())
    residual = np.abs(circuit.correlation() - problem.target)
    mse, is_exact = float(np.mean(residual**2)), residual.max() < EXACT_RESIDUAL
    status = "exact" if is_exact else "best found for the device"
    trace = 2 * np.array(search.trace) / problem.modes**2
    history = Restart("device", circuit, np.c_[trace, trace], mse, status, "no further gain")
    note = (
        f"The fit is not exact: MSE_full is {mse:.2g} and the largest residual is "
        f"{residual.max():.2g}. {_obstacles(problem, circuit)}"
    )
    details = {"asset_modes": circuit.asset_modes.tolist()}
    notes = () if is_exact else (note,)
    return Fit(circuit, "least squares", status, details, notes, (history,), ("max_evaluations",))


def refit_mse(circuit: DeviceCircuit, target: Floats, most_squeezing: float) -> float:
    """MSE_full after a few steps from the circuit's own settings, with so much squeezing."""
    steps = min(_REFIT_STEPS, int(_REFIT_WORK / (len(circuit.chip.layers) * circuit.modes**2)))
    if steps < 2:
        cut = circuit.on_device(circuit.device, most_squeezing)
        return float(np.mean((cut.correlation() - target) ** 2))
    bounds = (0.0, most_squeezing)
    problem = Problem(target, circuit.ansatz, circuit.kappa, circuit.transmission, bounds)
    coherence = circuit.sources.response(circuit.squeezing).coherence
    alignment = np.cos(circuit.layout.summed(circuit.phases) + np.angle(coherence))
    start = np.concatenate([circuit.squeezing, alignment, circuit.angles])
    with threads_for(circuit.modes):
        refined = Search(problem, Chip.of(circuit), steps).refined(circuit.order, start)
    return 2 * refined.descent.cost / circuit.modes**2


def _realised(problem: Problem, chip: Chip, best: Placement) -> DeviceCircuit:
    squeezing, alignment, angles = chip.split(best.descent.point)
    squeezing, alignment = np.abs(squeezing), np.where(squeezing < 0, -alignment, alignment)
    signs = np.ones(problem.modes)
    if problem.allows_every_mesh:
        angles, signs = fold_angles(angles, problem.modes, problem.lowest_angle, chip.device.depth)
    phases = source_phases(chip.layout, alignment, chip.sources(squeezing).coherence, signs)
    fixed = (chip.transmission, chip.device, best.order)
    return DeviceCircuit(problem.ansatz, squeezing, phases, chip.kappa, angles, *fixed)


def _obstacles(problem: Problem, circuit: DeviceCircuit) -> str:
    most, mesh, found = problem.squeezing_bounds[1], circuit.chip, []
    if capped := np.count_nonzero(circuit.squeezing >= most):
        found.append(
            f"{capped} of its squeezers at the bound of {most * DB_PER_UNIT_SQUEEZING:.1f} dB"
        )
    if (kept := mesh.mean_transmission * circuit.device.source_efficiency) < 1:
        found.append(f"{kept:.2g} of the light left on a typical path")
    if not mesh.is_universal:
        found.append(f"{len(mesh.layers)} of the {circuit.modes} columns that any matrix can need")
    if circuit.device.phase_jitter:
        found.append(f"{circuit.device.phase_jitter:g} rad of jitter in each column")
    if not problem.allows_every_mesh:
        found.append("a range of less than π for its angles")
    if circuit.kappa.any():
        found.append("Kerr gates that blur its squeezing")
    return f"The chip has {'; '.join(found)}."
