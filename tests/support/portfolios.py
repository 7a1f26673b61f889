"""A portfolio's VaR and expected shortfall, straight from rows."""

from qpg_cli.risk.shortfall import LEVELS, outcomes, tail_risk


def portfolio_risk(rows, are_log_returns, weights=None, levels=LEVELS):
    """For data or samples in data units, shape (count, N). Weights are equal unless given."""
    gains = outcomes(rows, are_log_returns)
    return tail_risk(gains.mean(axis=1) if weights is None else gains @ weights, levels)
