"""A forecast's fan chart, and its volatilities and correlations beside the long run's."""

import numpy as np
from matplotlib.ticker import MaxNLocator, PercentFormatter

from qpg_cli.optics import Floats
from qpg_cli.reporting.canvas import (
    DATA_COLOUR,
    MODEL_COLOUR,
    OTHER_COLOUR,
    name_ticks,
    panels,
    picture,
)
from qpg_cli.reporting.content import Picture
from qpg_cli.risk.forecast import FAN_QUANTILES, Forecast
from qpg_cli.risk.portfolio import are_shares
from qpg_cli.risk.shortfall import outcomes

_FEWEST_EARLIER, _EARLIER_HORIZONS = 10, 2
_MOST_BARS = 40


def fan_chart(forecast: Forecast, history: Floats, are_returns: bool) -> Picture:
    figure, (axes,) = panels(1, (9, 3.8))
    steps = np.r_[0, forecast.fan_steps]
    fan = np.column_stack([np.zeros(len(FAN_QUANTILES)), forecast.fan])
    middle = len(FAN_QUANTILES) // 2
    for band in range(middle):
        name = f"{FAN_QUANTILES[band]:.0%} to {FAN_QUANTILES[-1 - band]:.0%}"
        shade = {"color": MODEL_COLOUR, "alpha": 0.15 + 0.1 * band, "linewidth": 0}
        axes.fill_between(steps, fan[band], fan[-1 - band], label=name, **shade)  # type: ignore[arg-type]
    axes.plot(steps, fan[middle], color=MODEL_COLOUR, label="median")
    recent = np.nan_to_num(history[::-1][: max(_FEWEST_EARLIER, _EARLIER_HORIZONS * steps[-1])])
    earlier = np.r_[0, outcomes(-recent.cumsum(axis=0), are_returns) @ forecast.weights]
    axes.plot(-np.arange(len(earlier)), earlier, color="black", linewidth=1.2, label="so far")
    for name, loss, marker in (("99% VaR", forecast.var_99, "o"), ("99% ES", forecast.es_99, "v")):
        axes.plot(steps[-1], -loss, marker, color=OTHER_COLOUR, label=name)
    axes.axhline(0, color=DATA_COLOUR, linewidth=0.6)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    if are_returns and are_shares(forecast.weights):
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.set(xlabel="Rows after the last one", ylabel="The portfolio's gain")
    figure.legend(loc="outside right center", frameon=False)
    caption = "What today's holdings were worth and may be worth, less their value now."
    return picture("fan", caption, figure)


def volatilities(forecast: Forecast, are_returns: bool) -> Picture:
    shown = np.sort(np.argsort(-np.abs(list(forecast.es_contributions.values())))[:_MOST_BARS])
    figure, (axes,) = panels(1, (min(9, 4 + 0.4 * len(shown)), 3))
    places = np.arange(len(shown))
    axes.bar(places - 0.2, forecast.volatility[shown], 0.4, color=MODEL_COLOUR, label="next row")
    long_run = forecast.long_run_volatility[shown]
    axes.bar(places + 0.2, long_run, 0.4, color=DATA_COLOUR, label="long run")
    name_ticks(axes.xaxis, [forecast.assets[index] for index in shown], _MOST_BARS)
    if are_returns:
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.set_ylabel("Volatility")
    figure.legend(loc="outside upper center", ncols=2, frameon=False)
    caption = "Each asset's volatility."
    if len(shown) < len(forecast.assets):
        caption = f"The volatility of the {len(shown)} assets that weigh most in the ES."
    return picture("volatilities", caption, figure)


def correlations(forecast: Forecast) -> Picture:
    now, long_run = forecast.correlation, forecast.long_run_correlation
    figure, all_axes = panels(3, (3.9, 3.2))
    change = max(np.abs(now - long_run).max(), 0.01)
    shown = {"Next row": (now, 1), "Long run": (long_run, 1), "Change": (now - long_run, change)}
    for axes, (title, (matrix, reach)) in zip(all_axes, shown.items(), strict=True):
        image = axes.imshow(matrix, cmap="RdBu_r", vmin=-reach, vmax=reach)
        figure.colorbar(image, shrink=0.8)
        axes.set_title(title)
        name_ticks(axes.xaxis, forecast.assets)
        name_ticks(axes.yaxis, forecast.assets)
    return picture("correlations", "Correlations now, beside the training rows'.", figure)
