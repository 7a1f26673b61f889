"""A `tails` circuit's settings as JSON's numbers and arrays, and back."""

from dataclasses import asdict
from typing import Any

import numpy as np

from qpg_cli.families.driven.ancillas import Ancillas
from qpg_cli.families.driven.kerr_sources import KerrSources
from qpg_cli.families.driven.modulated_sources import ModulatedSources
from qpg_cli.families.driven.modulators import Modulator, SharedDrives
from qpg_cli.families.driven.sources import DrivenSources
from qpg_cli.families.protocol import stored_numbers
from qpg_cli.optics import Floats
from qpg_cli.optics.circuit import check_counts
from qpg_cli.optics.fock import MAX_KERR_SQUEEZING
from qpg_cli.optics.linear_map import LinearMap, MapSettings

_MOST_SQUEEZING, _MOST_DISPLACEMENT = 20.0, 100.0


def stored_settings(
    sources: DrivenSources, linear: MapSettings | Floats, transmission: Floats
) -> dict[str, Any]:
    """The checksum of a format-1 run depends on the order of the keys."""
    stored: dict[str, Any] = {"squeezing": sources.squeezing, "phases": sources.phases}
    if isinstance(sources, KerrSources):
        stored["kappa"] = sources.kappa
    elif isinstance(sources, ModulatedSources):
        stored |= {"source_efficiency": sources.efficiency, "own_drive": asdict(sources.own)}
    if sources.displacement.any():
        stored["displacement"] = sources.displacement
    if isinstance(linear, MapSettings):
        stored["angles"] = linear.first_angles
    stored["transmission"] = transmission
    if isinstance(shared := sources.shared, Ancillas):
        each = zip(shared.squeezing, shared.cross_kerr, strict=True)
        stored["ancillas"] = [{"squeezing": float(r), "cross_kerr": chi} for r, chi in each]
    else:
        stored["shared_drives"] = [asdict(modulator) for modulator in shared.modulators]
    if isinstance(linear, MapSettings):
        stored["stretch"] = {"squeezing": linear.squeezing, "angles": linear.second_angles}
    else:
        stored["readout"] = linear
    return stored


def load_sources(stored: dict[str, Any], modes: int) -> DrivenSources:
    stored = {"displacement": np.zeros(modes)} | stored
    common = (
        stored_numbers(stored, "squeezing", 0, MAX_KERR_SQUEEZING),
        stored_numbers(stored, "displacement", -_MOST_DISPLACEMENT, _MOST_DISPLACEMENT),
        stored_numbers(stored, "phases"),
        _ancillas(stored["ancillas"])
        if "ancillas" in stored
        else SharedDrives(tuple(_modulator(one, modes) for one in stored["shared_drives"])),
    )
    if "kappa" in stored:
        check_counts(kappa=(kappa := stored_numbers(stored, "kappa"), modes))
        return KerrSources(*common, kappa)
    efficiency = stored_numbers(stored, "source_efficiency", 0, 1)
    check_counts(source_efficiency=(efficiency, modes))
    return ModulatedSources(*common, _modulator(stored["own_drive"], modes), efficiency)


def load_linear_map(stored: dict[str, Any], modes: int) -> LinearMap:
    if "readout" in stored:
        return LinearMap(stored_numbers(stored, "readout").reshape(modes, modes))
    settings = MapSettings(
        np.ones(modes),
        stored_numbers(stored, "angles"),
        stored_numbers(stored["stretch"], "squeezing", -_MOST_SQUEEZING, _MOST_SQUEEZING),
        stored_numbers(stored["stretch"], "angles"),
    )
    return LinearMap.of_settings(settings)


def _ancillas(stored: list[dict[str, Any]]) -> Ancillas:
    return Ancillas(
        np.array([stored_numbers(one, "squeezing", 0, _MOST_SQUEEZING) for one in stored]),
        np.array([stored_numbers(one, "cross_kerr") for one in stored]),
    )


def _modulator(stored: dict[str, Any], modes: int) -> Modulator:
    levels, gains = stored_numbers(stored, "levels"), stored_numbers(stored, "gains")
    probabilities = stored_numbers(stored, "probabilities", np.finfo(float).tiny, 1)
    check_counts(gains=(gains, modes), probabilities=(probabilities, levels.size))
    if not np.isclose(probabilities.sum(), 1):
        raise ValueError("a drive's probabilities must sum to 1")
    return Modulator(levels, probabilities, gains)
