"""Each day's VaR from earlier days only, and the tests of how it held."""
