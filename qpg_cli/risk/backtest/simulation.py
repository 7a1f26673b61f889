"""What a risk desk uses today: historical simulation, plain and filtered by GARCH.

Both see only the portfolio's own losses. Each forecasts `losses[start:]`, a day at a time.
"""

import warnings

import numpy as np

from qpg_cli.optics import Floats
from qpg_cli.risk.backtest.daily import DailyRisk, scenario_risk

# A year of daily rows, as the Basel rules ask.
WINDOW = 250


def historical(losses: Floats, start: int) -> DailyRisk:
    """The scenarios are the last `WINDOW` days."""
    return DailyRisk.of(
        [
            scenario_risk(-_observed(losses[:day])[-WINDOW:], losses[day])
            for day in range(start, len(losses))
        ]
    )


def filtered_historical(losses: Floats, start: int) -> DailyRisk:
    """The scenarios are the training days' GJR-GARCH(1, 1) residuals, at the day's volatility."""
    from arch import arch_model  # late: it takes a second to import

    gains = -_observed(losses[:start])
    unit = gains.std()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        model = arch_model(gains / unit, o=1, dist="t", rescale=False)
        fit = model.fit(disp="off", show_warning=False)
    mean, floor, on_size, on_fall, kept = np.asarray(fit.params)[:5]
    # arch's own filter bounds each variance by the whole sample's, which would look ahead.
    variance, shock = fit.conditional_volatility[-1] ** 2, fit.resid[-1]
    residuals, days = np.asarray(fit.std_resid), []
    for loss in losses[start:]:
        if not np.isnan(shock):
            variance = floor + (on_size + on_fall * (shock < 0)) * shock**2 + kept * variance
        days.append(scenario_risk(unit * (mean + np.sqrt(variance) * residuals), loss))
        shock = -loss / unit - mean
    return DailyRisk.of(days)


def _observed(losses: Floats) -> Floats:
    return losses[~np.isnan(losses)]
