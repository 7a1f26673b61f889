# Two clusters, of 35% and 65%. The data is generated, not measured.
# Without its Kerr layers, this circuit could make only a normal.
name: clusters
data:
  path: ../data/generated_clusters.csv
  kind: values
  holdout: 0.2
circuit:
  ansatz: custom
  layers: [squeeze, displace, kerr, displace, kerr, complex-mesh]
