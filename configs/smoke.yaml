# A check of the whole pipeline that takes seconds and needs no network: for your CI.
name: smoke
data:
  path: ../data/demo_prices.csv
  assets: [AAPL, IBM, MSFT]
  start: 2012-01-03
  end: 2012-12-31
circuit: {ansatz: pairs}
sample: {shots: 2000, seed: 0}
