"""What the physics needs from an array library: NumPy to use a circuit, and JAX to fit one."""

from collections.abc import Callable
from dataclasses import dataclass
from types import ModuleType
from typing import Any

import numpy as np

Array = Any  # NumPy's, or JAX's under a trace


@dataclass(frozen=True)
class Arrays:
    """`scan` is `jax.lax.scan` over one array, and `constant` hides a value from the gradient."""

    xp: ModuleType
    scan: Callable[..., tuple[Any, Array]]
    constant: Callable[[Array], Array]
    has_gradients: bool


def _scan(step: Callable[..., tuple[Any, Array]], carry: Any, items: Array) -> tuple[Any, Array]:
    results = np.empty(0)
    for index, item in enumerate(items):
        carry, result = step(carry, item)
        if not index:
            results = np.empty((len(items), *np.shape(result)), np.asarray(result).dtype)
        results[index] = result
    return carry, results


NUMPY = Arrays(np, _scan, lambda value: value, has_gradients=False)


def jax_arrays() -> Arrays:
    import jax  # late: a stored circuit needs none of it

    return Arrays(jax.numpy, jax.lax.scan, jax.lax.stop_gradient, has_gradients=True)


def squared_modulus(values: Array) -> Array:
    """Unlike abs(values)², this has a gradient at zero."""
    return values.real**2 + values.imag**2


def by_parts(linear: Callable[[Array], Array], values: Array) -> Array:
    """A real linear map of complex values, at half the cost of a complex one."""
    return linear(values.real) + 1j * linear(values.imag)


def symmetric_power(matrix: Array, power: float, arrays: Arrays = NUMPY) -> Array:
    """The square root (`power` = ½) of a positive matrix, or its inverse (−½).

    The gradient of `eigh` is infinite where eigenvalues meet, and that of the root is not. So the
    eigenvectors are held constant, and the root's own first-order change is added.
    """
    xp = arrays.xp
    eigenvalues, vectors = xp.linalg.eigh(arrays.constant(matrix))
    roots = xp.sqrt(eigenvalues)
    inner = xp.diag(roots if power > 0 else 1 / roots)
    if arrays.has_gradients:
        change = vectors.T @ (matrix - arrays.constant(matrix)) @ vectors
        change = change / (roots[:, None] + roots)
        inner = inner + (change if power > 0 else -change / (roots[:, None] * roots))
    return vectors @ inner @ vectors.T
