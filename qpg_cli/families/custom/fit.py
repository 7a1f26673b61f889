"""From a config and rows to a trained circuit: what is refused, and which fit is used."""

from functools import partial

import numpy as np

from qpg_cli.config.circuit import CircuitConfig
from qpg_cli.config.layers import DEFAULT_LAYERS, check_width, listed
from qpg_cli.datasets.moments import Moments
from qpg_cli.errors import InputError
from qpg_cli.families.custom.circuit import (
    CustomCircuit,
    check_device,
    check_splitter_loss,
    has_joint_state,
)
from qpg_cli.families.custom.search_space import SearchSpace
from qpg_cli.families.protocol import FitTask
from qpg_cli.optics import Floats
from qpg_cli.optics.device import Device
from qpg_cli.optics.normal import elliptical_log_density, inverse_root
from qpg_cli.training.characteristic import empirical_characteristic, filled
from qpg_cli.training.problem import SINGULAR_EIGENVALUE, Fit

# A squeezed state's photon numbers fall off as tanhⁿ r, and must end within the largest cutoff.
_MOST_SQUEEZING = 1.2
_MOST_JOINT_SQUEEZING = {3: 0.9, 4: 0.55}
_MOST_TRANSFORMED_ROWS = 200_000  # each is compared with every frequency


def fit_custom(task: FitTask) -> Fit[CustomCircuit]:
    space, rows, train = (
        search_space(task.config.circuit, len(task.target)),
        task.rows,
        task.config.train,
    )
    if rows is None:
        raise InputError(
            "circuit.ansatz: custom learns the shape of rows, and a correlation matrix has none. "
            "Give the rows themselves, or use circuit.ansatz: single."
        )
    if np.linalg.eigvalsh(task.target)[0] < SINGULAR_EIGENVALUE:
        raise InputError(
            "The correlation matrix is singular, so the rows cannot be whitened: there are too few "
            "of them, or an asset is a combination of others. Leave that asset out of data.assets, "
            "or set data.correlation: shrunk."
        )
    rows, rng = rows[~np.isnan(rows).all(axis=1)], np.random.default_rng([*train.seeds, 0])
    # JAX is imported here, once everything that can be refused has been.
    if space.has_joint_state:
        from qpg_cli.families.custom.likelihood_fit import fit_by_likelihood

        method, found = (
            "likelihood",
            fit_by_likelihood(space, rows, task.moments, rng, train.effort),
        )
    else:
        from qpg_cli.families.custom.mmd_fit import fit_by_mmd

        some = filled(rng.permutation(rows)[:_MOST_TRANSFORMED_ROWS], task.moments, rng)
        target = partial(empirical_characteristic, some @ inverse_root(task.moments.correlation))
        method, found = "mmd", fit_by_mmd(space, target, rng, train.effort)
    circuit = found.circuit.matching(task.target, found.rotation)
    hardness = circuit.phase_space()
    details = {
        "layers": list(space.kinds),
        "cutoff": circuit.engine.cutoff,
        "overflow": circuit.engine.overflow,
        "hardness": hardness.summary(),
    }
    if method == "likelihood":
        details |= _likelihood(circuit, rows, task.moments)
    return Fit(
        circuit, method, "trained", details, (hardness.sentence(),), used_keys=("seeds", "effort")
    )


def _likelihood(circuit: CustomCircuit, rows: Floats, moments: Moments) -> dict[str, float]:
    """Of the training rows, in the data's units."""
    standard = (rows - moments.mean) / moments.deviation
    logs = circuit.log_density(standard + circuit.mean())
    normal = elliptical_log_density(
        standard, np.asarray(np.linalg.cholesky(moments.correlation), float)
    )
    return {
        "log_likelihood": float(np.mean(logs - ~np.isnan(rows) @ np.log(moments.deviation))),
        "gain_over_normal": float(np.mean(logs - normal)),
    }


def search_space(config: CircuitConfig, modes: int) -> SearchSpace:
    """Every constraint of the config is honoured or refused."""
    kinds = config.layers or DEFAULT_LAYERS
    check_width(kinds, modes)
    device = config.hardware() or Device()
    check_device(device, modes)
    check_splitter_loss(kinds, device.splitter_transmission)
    if config.bounds.beamsplitter[0] > 0 or config.bounds.beamsplitter[1] < np.pi:
        raise InputError(
            "circuit.ansatz: custom sets its splitters anywhere in [0, π], and "
            f"circuit.bounds.beamsplitter is {list(config.bounds.beamsplitter)}. Remove that key."
        )
    is_kappa_fixed = config.kappa not in (None, "learn")
    if is_kappa_fixed and "kerr" not in kinds:
        raise InputError(
            f"circuit.kappa is set, but circuit.layers has no kerr layer: {listed(kinds)}. "
            "Add one, or remove circuit.kappa."
        )
    is_joint = has_joint_state(modes, device.splitter_transmission)
    most = _MOST_JOINT_SQUEEZING.get(modes, _MOST_SQUEEZING) if is_joint else _MOST_SQUEEZING
    lowest, highest = config.squeezing_bounds(most)
    if lowest > most and "squeeze" in kinds:
        raise InputError(
            f"circuit.bounds.squeezing starts at {lowest:g}, and the cutoff of a custom circuit on "
            f"{modes} modes holds at most r = {most:g}. Lower the bound."
        )
    if highest == 0 and "displace" not in kinds[: (*kinds, "subtract").index("subtract")]:
        raise InputError(
            f"With circuit.bounds.squeezing at 0, {listed(kinds)} has no photons to work on. Raise "
            "the bound, or begin circuit.layers with displace."
        )
    return SearchSpace(
        kinds,
        config.per_mode("transmission", modes),
        (lowest, min(highest, most)),
        config.per_mode("kappa", modes) if is_kappa_fixed else None,
        device.splitter_transmission,
    )
