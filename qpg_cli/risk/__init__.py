"""Portfolios, value at risk and expected shortfall, baselines, backtests and conditions."""
