# A ring, which no normal can make. The data is generated, not measured: radius 1 ± 0.2.
# `qpg explain ring` shows how the layers bend a bright state round on itself.
name: ring
data:
  path: ../data/generated_ring.csv
  kind: values
  holdout: 0.2
circuit:
  ansatz: custom
  # A Kerr gate after a mesh needs the joint state, so this order takes at most four modes.
  layers: [squeeze, displace, kerr, displace, kerr, complex-mesh, displace, kerr, complex-mesh]
