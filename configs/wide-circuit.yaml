# Eight skewed series that swell together. The data is generated, not measured.
# We know no efficient sampler for this circuit: it is trained and evaluated with no samples.
# With `--set circuit.transmission=0.5` its negativity is gone, and it can be sampled.
name: wide-circuit
data:
  path: ../data/generated_wide.csv
  kind: values
  holdout: 0.2
circuit:
  ansatz: custom
  layers: [squeeze, displace, kerr, complex-mesh]
