"""A filter and its state as JSON."""

from dataclasses import asdict
from typing import Any

from qpg_cli.families.driven.memory import priors
from qpg_cli.families.driven.memory.drift import Drift
from qpg_cli.families.driven.memory.filter import Filter, Mixing, State
from qpg_cli.families.driven.memory.priors import Signal, Stage
from qpg_cli.families.driven.memory.volatility import Volatility
from qpg_cli.families.protocol import stored_numbers
from qpg_cli.optics import Floats


def stored_filter(filter: Filter, state: State) -> dict[str, Any]:
    return {
        "mean": filter.mean,
        "deviation": filter.deviation,
        "assets": _stored_volatility(filter.assets, state.assets),
        "mixing": asdict(filter.mixing),
        "market": _stored_volatility(filter.market, state.market),
        "own": _stored_volatility(filter.own, state.own),
        "widths": filter.widths,
        "drift": asdict(filter.drift) | {"averages": state.drift},
    }


def _stored_volatility(volatility: Volatility, averages: Floats) -> dict[str, Any]:
    arrays = {key: getattr(volatility, key) for key in ("direction", "units", "weights")}
    return {"terms": _term_names(volatility.stage), **arrays, "averages": averages}


def _term_names(stage: Stage) -> list[str]:
    return [f"{term.signal.name.lower()}, half-life {term.half_life:g}" for term in stage.terms]


def load_filter(stored: dict[str, Any], modes: int) -> tuple[Filter, State]:
    """Raises ValueError, KeyError or TypeError where it is not whole."""
    assets, of_assets = _volatility(stored["assets"], priors.ASSETS, modes)
    market, of_market = _volatility(stored["market"], priors.MARKET, 1)
    own, of_own = _volatility(stored["own"], priors.OWN_SHOCKS, modes - 1)
    mean, deviation, widths = (
        _array(stored, key, modes) for key in ("mean", "deviation", "widths")
    )
    others = stored_numbers(stored["mixing"], "others", 0, modes - 1).reshape(modes - 1)
    mixing = Mixing(_array(stored["mixing"], "matrix", modes, modes), others.astype(int))
    rates = stored_numbers(stored["drift"], "rates", 0, 1)
    gains = _array(stored["drift"], "gains", len(rates))
    drift = Drift(rates, gains, _array(stored["drift"], "units", modes))
    of_drift = _array(stored["drift"], "averages", len(rates), modes, modes)
    filter = Filter(mean, deviation, assets, mixing, market, own, widths, drift)
    return filter, State(of_assets, of_market, of_own, of_drift)


def _volatility(stored: dict[str, Any], stage: Stage, series: int) -> tuple[Volatility, Floats]:
    if stored["terms"] != _term_names(stage):
        raise ValueError("its memory has other terms than this qpg's")
    terms = len(stage.terms)
    units = _array(stored, "units", len(Signal) + 1, series)
    weights = _array(stored, "weights", terms + 1, series)
    volatility = Volatility(stage, _array(stored, "direction", series), units, weights)
    return volatility, _array(stored, "averages", terms, series)


def _array(stored: dict[str, Any], key: str, *shape: int) -> Floats:
    return stored_numbers(stored, key).reshape(shape)
