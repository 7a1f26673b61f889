"""Each branch rule against its tolerances, over a range of κ or on a trained circuit."""

from typing import Any

import numpy as np

from qpg_cli import progress
from qpg_cli.model import Model
from qpg_cli.optics.circuit import Circuit
from qpg_cli.optics.moments import sources_in, split_at_mesh
from qpg_cli.optics.non_gaussianity import source_entropies
from qpg_cli.optics.sources import exact_response
from qpg_cli.paper.branches.branch_sum import (
    BranchSum,
    RuleMaker,
    branch_response,
    gate_strengths,
    photon_levels,
)
from qpg_cli.paper.kerr_check.accuracy import (
    PhaseErrors,
    highest_occupied,
    moment_error,
    occupation,
    probe_circuit,
)
from qpg_cli.paper.kerr_check.config import KerrCheckConfig

Metrics = dict[str, Any]

# The error that each tolerance bounds.
JUDGED = {"phase": "phase_error_normalised", "moments": "moment_error", "state": "state_error"}


def scan_rule(config: KerrCheckConfig, name: str) -> Metrics:
    """A case for each κ: the phases up to `max_photons`, and the probe circuit's moments."""
    make_rule: RuleMaker = getattr(config, name).rule
    levels, probe, cases = config.max_photons + 1, config.probe, []
    for kappa in progress.track(config.kappa, f"Checking the {name} rule"):
        circuit = probe_circuit(probe.modes, probe.squeezing, kappa)
        response = branch_response(circuit.layout, circuit.kappa, make_rule, probe.squeezing)
        errors = PhaseErrors.of(make_rule(kappa, levels), kappa, levels)
        cases.append(_phases(errors, levels) | {"moment_error": moment_error(circuit, response)})
    return _judged(config, name, cases, {})


def check_rule_on(circuit: Circuit, config: KerrCheckConfig, name: str) -> Metrics:
    """A case for each source with a Kerr gate, at the photon numbers that it occupies."""
    sources = sources_in(split_at_mesh(circuit)[0], circuit.modes)
    layout, cases = sources.layout, []
    strengths = gate_strengths(layout, sources.kappa)
    moments = exact_response(layout, sources.kappa)(sources.squeezing)
    for source in progress.track(np.flatnonzero(strengths).tolist(), f"Checking the {name} rule"):
        is_pair, squeezing = bool(layout.is_pair[source]), float(sources.squeezing[source])
        kappa, levels = float(strengths[source]), photon_levels(is_pair, squeezing)
        rule, held = (
            getattr(config, name).rule(kappa, levels),
            occupation(is_pair, squeezing, levels),
        )
        errors = PhaseErrors.of(rule, kappa, levels)
        summed = BranchSum(rule, is_pair).moments(squeezing)
        moments.variance[source], moments.coherence[source] = summed[:2]
        cases.append(
            {"source": source}
            | _phases(errors, highest_occupied(held) + 1)
            | {"state_error": errors.state_error(held)}
        )
    whole = {"moment_error": moment_error(circuit, lambda _: moments)}
    return _judged(config, name, cases, whole)


def _phases(errors: PhaseErrors, levels: int) -> Metrics:
    raw, normalised = errors.raw[:levels].tolist(), errors.normalised[:levels].tolist()
    return {
        "kappa": errors.kappa,
        "branches": errors.branches,
        "max_photons": levels - 1,
        "global_factor": float(abs(errors.summed[0])),
        "phase_error_raw": max(raw),
        "phase_error_normalised": max(normalised),
        "by_photon_number": {"raw": raw, "normalised": normalised},
    }


def _judged(config: KerrCheckConfig, name: str, cases: list[Metrics], whole: Metrics) -> Metrics:
    """The rule's worst figures, and which tolerances they exceed."""
    tolerance = getattr(config.tolerance, name).model_dump()

    def exceeded(found: Metrics) -> list[str]:
        return [key for key, error in JUDGED.items() if not found.get(error, 0) <= tolerance[key]]

    worst = {"branches": 1} | whole
    for key in ("branches", "phase_error_raw", *JUDGED.values()):
        if values := [case[key] for case in cases if key in case]:
            worst[key] = max(values)
    return worst | {
        "tolerance": {key: tolerance[key] for key, error in JUDGED.items() if error in worst},
        "exceeded": exceeded(worst),
        "passed": not exceeded(worst),
        "cases": [case | {"passed": not exceeded(case)} for case in cases],
    }


def non_gaussianity(model: Model) -> Metrics:
    """The state's distance from Gaussian, source by source, and each output's excess kurtosis."""
    circuit = model.circuit
    sources = sources_in(split_at_mesh(circuit)[0], circuit.modes)
    layout = sources.layout
    entropies, kurtosis = source_entropies(sources), circuit.excess_kurtosis()
    columns = {
        "modes": [list(modes) for modes in layout.source_modes()],
        "kappa": gate_strengths(layout, sources.kappa).tolist(),
        "mean_photons": (np.sinh(sources.squeezing) ** 2).tolist(),
        "relative_entropy": entropies.tolist(),
    }
    return {
        "is_gaussian": circuit.is_gaussian,
        "ancillas": sum(column.kind == "cross_kerr" for column in circuit.columns()),
        "relative_entropy": float(entropies.sum()),
        "excess_kurtosis_largest": float(kurtosis[np.abs(kurtosis).argmax()]),
        "excess_kurtosis": dict(zip(model.assets, kurtosis.tolist(), strict=True)),
        "sources": [
            dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)
        ],
    }
