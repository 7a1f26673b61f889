"""The kinds of circuit, a folder each. `registry` lists them."""
