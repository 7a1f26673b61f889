# How well a laboratory can fit, by the squeezing that it has and the light that it loses.
# Run with 'qpg sweep squeezing-loss-scan'; add --set data.path=FILE for your own prices.
name: squeezing-loss-scan
data:
  path: ../data/demo_prices.csv
circuit:
  ansatz: pairs
sweep:
  grid:
    circuit.transmission: [1, 0.9, 0.7, 0.5]
    circuit.bounds.squeezing: [[0, 0.1], [0, 0.2], [0, 0.3], [0, 0.45], [0, 0.6], [0, 0.8], [0, 1]]
  marginals: false
