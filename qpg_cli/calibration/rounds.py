"""One round of calibration, on top of those before it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from qpg_cli.calibration.correction import corrected
from qpg_cli.calibration.estimation import Estimate, Round, estimate
from qpg_cli.calibration.measurement import Agreement, Measurement, agreement
from qpg_cli.config.circuit import CircuitConfig
from qpg_cli.errors import InputError
from qpg_cli.optics import Floats
from qpg_cli.optics.circuit import correlation_of
from qpg_cli.optics.device_circuit import DeviceCircuit
from qpg_cli.optics.device_errors import CircuitWithErrors, settings_of, with_errors, with_settings
from qpg_cli.optics.fock import MAX_KERR_SQUEEZING
from qpg_cli.training.device.response import Chip
from qpg_cli.training.threads import threads_for

# Settings × covariances in a round's Jacobian: 100 modes at full depth.
MAX_JACOBIAN_ENTRIES = 27 * 10**6
# Errors this large, or a residual this far past the noise after them, are another circuit's.
_MOST_RMS_ERROR, _MOST_UNEXPLAINED = 0.25, 0.15


@dataclass(frozen=True, eq=False)
class Calibration:
    """The newest shots are compared with what the run `predicted`, and with the same settings
    `explained` by the estimated errors. `circuit` has the corrected settings and those errors."""

    rounds: tuple[Round, ...]
    estimate: Estimate
    predicted: Agreement
    explained: Agreement
    circuit: CircuitWithErrors


def check_size(circuit: DeviceCircuit) -> None:
    entries = len(settings_of(circuit)) * circuit.modes * (circuit.modes + 1) // 2
    if entries > MAX_JACOBIAN_ENTRIES:
        raise InputError(
            f"Calibration is limited to {MAX_JACOBIAN_ENTRIES:,} settings × covariances, which is "
            f"100 modes at full depth, and this circuit has {entries:,}. Train one with fewer "
            "data.assets or a smaller circuit.depth."
        )


def calibrated(
    circuit: DeviceCircuit, earlier: Sequence[Round], measured: Measurement, config: CircuitConfig
) -> Calibration:
    """`circuit` is the run's, whose settings were measured. The aim is the first round's model."""
    dialled, chip = circuit.as_set(), Chip.of(circuit)
    rounds = (*earlier, Round(settings_of(dialled), measured))
    meant, by_mode = settings_of(circuit), np.ix_(circuit.order, circuit.order)
    on_chip = [
        Round(one.settings, replace(one.measured, covariance=one.measured.covariance[by_mode]))
        for one in rounds
    ]
    with threads_for(circuit.modes):
        found = estimate(chip, on_chip, meant - rounds[-1].settings)
        fitted = with_errors(dialled, found.errors).covariance()
        explained = agreement(measured, fitted, found.determined / len(rounds))
        _check_same_chip(chip.split(found.errors)[2], explained)
        wanted = correlation_of(chip.phased(rounds[0].settings).covariance)
        settings = corrected(chip, found.errors, wanted, meant, _bounds(circuit, config))
    new = with_errors(with_settings(dialled, settings), found.errors)
    return Calibration(rounds, found, agreement(measured, circuit.covariance()), explained, new)


def _check_same_chip(angle_errors: Floats, explained: Agreement) -> None:
    is_far = angle_errors @ angle_errors > _MOST_RMS_ERROR**2 * len(angle_errors)
    if is_far or explained.max_residual > _MOST_UNEXPLAINED + 2 * explained.noise_max_residual:
        raise InputError(
            f"No errors of under {_MOST_RMS_ERROR} rad explain these shots. Check that they were "
            "measured at this run's settings, and that each column is named after the asset that "
            "its mode carries, as 'qpg export' lists them."
        )


def _bounds(circuit: DeviceCircuit, config: CircuitConfig) -> tuple[Floats, Floats]:
    squeezing = config.squeezing_bounds(*[MAX_KERR_SQUEEZING] * bool(circuit.kappa.any()))
    counts = [circuit.layout.sources, circuit.layout.sources, len(circuit.angles)]
    lower, upper = np.repeat(
        [squeezing, (-np.inf, np.inf), config.bounds.beamsplitter], counts, 0
    ).T
    return lower, upper
