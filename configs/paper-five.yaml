# The paper's five-mode experiment, with the protocol of its Appendix C. Prices come from Yahoo.
name: paper-five
data:
  assets: [AAPL, MSFT, GLD, TLT, BTC-USD]
  start: 2020-03-02
  end: 2021-03-01
circuit:
  ansatz: pairs
  kappa: 1e-5
  bounds:
    squeezing: [0, 1.5]
train:
  method: lbfgs
  gradient: finite-difference
  loss: mmd
  gamma: 1
  init: {kind: fixed, squeezing: 0.35}
  seeds: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]
  max_evaluations: 15000
sample: {shots: 10000, seed: 0}
evaluate: {bins: 50, marginal_fraction: 0.7}
