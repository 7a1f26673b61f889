name: sweep
data:
  assets: [AAPL, IBM, MSFT]
  start: '2012-01-03'
  end: '2012-03-30'
  path: data.csv
  kind: prices
  correlation: sample
  holdout: 0.0
circuit:
  ansatz: pairs
  transmission: [1.0]
  bounds:
    beamsplitter: [0.0, 3.141592653589793]
train:
  method: direct
  gradient: analytic
  loss: mmd
  gamma: 1.0
  kerr: exact
  levin:
    panels: 200
    nodes: 16
    window: 0.0005
    limits: [-100.0, 100.0]
  init: {kind: fixed, squeezing: 0.35}
  seeds: []
  max_evaluations: 15000
  effort: 1.0
sample: {shots: 10000, seed: 0}
evaluate: {bins: 50, marginal_fraction: 1.0}
