# Two clusters, of 35% and 65%. The data is generated, not measured.
# One strong Kerr gate splits a displaced state in two. Take it out, and a normal is all that is left.
name: clusters
data:
  path: ../data/generated_clusters.csv
  kind: values
  holdout: 0.2
circuit:
  ansatz: custom
  layers: [squeeze, displace, kerr, displace, kerr, complex-mesh]
