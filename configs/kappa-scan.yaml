# How much Kerr strength the correlations can bear, and what it does to the marginals.
# Run with 'qpg sweep kappa-scan'; add --set data.path=FILE for your own prices.
name: kappa-scan
data:
  path: ../data/demo_prices.csv
circuit:
  ansatz: pairs
  bounds:
    squeezing: [0, 1.5]
sweep:
  grid:
    circuit.kappa: [0, 1e-4, 3e-4, 1e-3, 3e-3, 0.01, 0.03, 0.1, 0.3]
