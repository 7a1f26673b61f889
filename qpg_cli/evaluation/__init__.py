"""How well a model matches data."""
