# Four technology stocks, 2004 to 2013. The prices ship with qpg, so this needs no network.
name: demo
data:
  path: ../data/demo_prices.csv
circuit:
  ansatz: tails  # heavy tails and joint crashes; `pairs` is the paper's Gaussian circuit
