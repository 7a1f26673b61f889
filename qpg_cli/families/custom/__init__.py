"""`custom`: the user's own layers, with strong Kerr gates and complex meshes.

`wide` solves a circuit of any width whose non-Gaussian gates precede its first mesh, and
`few_modes` solves any order of gates on a few modes. Only the fits import JAX.
"""
