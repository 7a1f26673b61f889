# The paper's twenty-mode experiment, with the protocol of its Appendix C. Prices come from Yahoo.
# It stalls at the evaluation cap, as the paper's does; --set train.method=direct fits exactly.
name: paper-twenty
data:
  assets: [AAPL, MSFT, GOOGL, NVDA, ED, NEM, VZ, XOM, CVX, JPM,
           BAC, PG, KO, JNJ, UNH, NEE, DUK, BA, WMT, TSLA]
  start: 2019-11-01
  end: 2020-01-13
circuit:
  ansatz: pairs
  kappa: 0
  bounds:
    squeezing: [0, 1.5]
train:
  method: lbfgs
  gradient: finite-difference
  loss: mmd
  gamma: 1
  init: {kind: fixed, squeezing: 0.7}
  seeds: [0, 1, 2, 3, 4]
  max_evaluations: 15000
sample: {shots: 10000, seed: 0}
evaluate: {bins: 50, marginal_fraction: 0.7}
