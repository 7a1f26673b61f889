"""Ways to fit a circuit to a target."""
