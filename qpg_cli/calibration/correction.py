"""The settings, within bounds, that make a chip with known errors give the wanted correlations."""

from functools import partial

import numpy as np

from qpg_cli.optics import Floats
from qpg_cli.optics.mesh import fold_angles
from qpg_cli.training.device.least_squares import Descent, levenberg_marquardt
from qpg_cli.training.device.objective import CorrelationTrial
from qpg_cli.training.device.response import Chip

# Errors that no round has shown can matter at other settings, so moving has a price: a move of
# 0.1 rad must remove a residual of 0.002.
_PRICE_OF_MOVING = 4e-4
_STEPS, _NO_COST = 40, 1e-20
# A residual that a bound may leave: about the noise of a million shots.
_TOLERATED = 0.003


class _Nearby:
    def __init__(
        self, chip: Chip, errors: Floats, wanted: Floats, anchor: Floats, settings: Floats
    ) -> None:
        self._trial = CorrelationTrial(chip.phased(settings + errors), wanted)
        self._move = settings - anchor
        self.cost = self._trial.cost + _PRICE_OF_MOVING * float(self._move @ self._move)

    def gradient(self) -> Floats:
        return self._trial.gradient() + 2 * _PRICE_OF_MOVING * self._move

    def curvature(self) -> Floats:
        return self._trial.curvature() + _PRICE_OF_MOVING * np.eye(len(self._move))


def corrected(
    chip: Chip, errors: Floats, wanted: Floats, realised: Floats, bounds: tuple[Floats, Floats]
) -> Floats:
    """`realised` is where the chip should stay near: the last settings, as they were meant.

    Taking the errors off is enough unless a setting then leaves its bounds; others make up for it.
    """

    def near(anchor: Floats) -> Descent:
        trial_at = partial(_Nearby, chip, errors, wanted, anchor)
        return levenberg_marquardt(trial_at, anchor, bounds, _STEPS, _PRICE_OF_MOVING, _NO_COST)

    found = near(realised - errors)
    lowest, highest = (chip.split(bound)[2] for bound in bounds)
    missed = CorrelationTrial(chip.phased(found.point + errors), wanted)
    if np.abs(missed.correlation - wanted).max() < _TOLERATED or (highest - lowest < np.pi).any():
        return found.point
    # Half a turn brings any angle into range, but flips others, which upsets what is known.
    layout, (squeezing, phases, angles) = chip.layout, chip.split(realised)
    angles, signs = fold_angles(
        angles, layout.modes, lowest + chip.split(errors)[2], chip.device.depth
    )
    phases = phases + np.pi * (signs[layout.first] != signs[layout.last])
    folded = near(np.concatenate([squeezing, phases, angles]) - errors)
    return folded.point if folded.cost < missed.cost / 4 else found.point
