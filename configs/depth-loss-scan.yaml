# The best depth for a chip: more columns reach more correlations, and lose more light.
# Run with 'qpg sweep depth-loss-scan'. For your own prices, add
#   --set data.path=FILE --set data.kind=prices
name: depth-loss-scan
data:
  path: ../data/paper_twenty_correlation.csv
  kind: correlation
circuit:
  ansatz: single
  device: bulk
train:
  max_evaluations: 1000   # enough to rank depths; train the best one without it
sweep:
  grid:
    circuit.splitter_loss_db: [0.05, 0.2, 0.5]
    circuit.depth: [6, 8, 10, 12, 14, 17, 20]
  marginals: false
