"""Ansätze `pairs` and `single`: the circuit of the paper, whose sources are independent."""
