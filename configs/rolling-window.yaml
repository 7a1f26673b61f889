# A backtest: fit a year of returns, score the month that follows, and move on by a month.
# Run with 'qpg sweep rolling-window'; add --set data.path=FILE for your own prices.
name: rolling-window
data:
  path: ../data/demo_prices.csv
circuit: {ansatz: tails}
sweep:
  windows: {length: 250, step: 21, horizon: 21}
