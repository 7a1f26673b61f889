"""Each branch rule against its tolerances, over a range of κ or on a trained circuit."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from qpg_cli import progress
from qpg_cli.model import Model
from qpg_cli.optics import Floats
from qpg_cli.optics.circuit import Circuit, NoExactForm
from qpg_cli.optics.moments import sources_in, split_at_mesh, state_after
from qpg_cli.optics.non_gaussianity import source_entropies
from qpg_cli.optics.sources import Sources
from qpg_cli.paper.branches.branch_sum import (
    BranchSum,
    RuleMaker,
    branch_response,
    gate_strengths,
    photon_levels,
)
from qpg_cli.paper.branches.rules import Rule
from qpg_cli.paper.kerr_check.accuracy import (
    PhaseErrors,
    gaussian_occupation,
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


def _paper_sources(circuit: Circuit) -> Sources | None:
    """The sources, if they are the paper's and only real gates and loss follow them."""
    before, channel = split_at_mesh(circuit)
    if {column.kind for column in channel} <= {"beamsplitter", "loss", "squeeze"}:
        with suppress(NoExactForm):
            return sources_in(before, circuit.modes)
    return None


def check_rule_on(circuit: Circuit, config: KerrCheckConfig, name: str) -> Metrics:
    """A case for each source with a Kerr gate, at the photon numbers that it occupies."""
    make_rule: RuleMaker = getattr(config, name).rule
    if (sources := _paper_sources(circuit)) is None:
        return _judged(config, name, list(_gate_cases(circuit, make_rule)), {})
    layout, cases = sources.layout, []
    strengths = gate_strengths(layout, sources.kappa)
    moments = sources.response(sources.squeezing)
    for source in progress.track(np.flatnonzero(strengths).tolist(), f"Checking the {name} rule"):
        is_pair, squeezing = bool(layout.is_pair[source]), float(sources.squeezing[source])
        kappa, levels = float(strengths[source]), photon_levels(is_pair, squeezing)
        rule = make_rule(kappa, levels)
        summed = BranchSum(rule, is_pair).moments(squeezing)
        moments.variance[source], moments.coherence[source] = summed[:2]
        cases.append(_case(source, rule, kappa, occupation(is_pair, squeezing, levels)))
    return _judged(config, name, cases, {"moment_error": moment_error(circuit, lambda _: moments)})


def _gate_cases(circuit: Circuit, make_rule: RuleMaker) -> Iterator[Metrics]:
    """Eq. 6 does not cover other circuits, so each of their Kerr gates is checked by itself."""
    columns = list(circuit.columns())
    for index, column in enumerate(columns):
        if column.kind != "kerr":
            continue
        state = state_after(circuit, columns[:index])
        gates = list(zip(column.modes[:, 0].tolist(), column.values.tolist(), strict=True))
        for mode, kappa in progress.track([gate for gate in gates if gate[1]], "Checking gates"):
            held = gaussian_occupation(state, mode)
            yield _case(mode, make_rule(kappa, len(held)), kappa, held)


def _case(source: int, rule: Rule, kappa: float, held: Floats) -> Metrics:
    errors = PhaseErrors.of(rule, kappa, len(held))
    phases = _phases(errors, min(highest_occupied(held) + 1, len(held)))
    return {"source": source, **phases, "state_error": errors.state_error(held)}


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
    """The state's distance from Gaussian, source by source, and each output's excess kurtosis.

    A measure that has no closed form for this circuit is None, or empty.
    """
    circuit, kurtosis = model.circuit, {}
    kinds = [column.kind for column in circuit.columns()]
    with suppress(NoExactForm):
        kurtosis = dict(zip(model.assets, circuit.excess_kurtosis().tolist(), strict=True))
    found: Metrics = {
        "is_gaussian": circuit.is_gaussian,
        "ancillas": kinds.count("cross_kerr"),
        "relative_entropy": None if "kerr" in kinds else 0.0,
        "excess_kurtosis_largest": max(kurtosis.values(), key=abs, default=None),
        "excess_kurtosis": kurtosis,
        "sources": [],
    }
    if (sources := _paper_sources(circuit)) is None:
        return found
    columns = {
        "modes": [list(modes) for modes in sources.layout.source_modes()],
        "kappa": gate_strengths(sources.layout, sources.kappa).tolist(),
        "mean_photons": (np.sinh(sources.squeezing) ** 2).tolist(),
        "relative_entropy": source_entropies(sources).tolist(),
    }
    rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    return found | {"relative_entropy": sum(columns["relative_entropy"]), "sources": rows}
