"""What the physics needs from an array library: NumPy to use a circuit, and JAX to fit one."""

from collections.abc import Callable
from dataclasses import dataclass
from types import ModuleType
from typing import Any

import numpy as np

Array = Any  # NumPy's, or JAX's under a trace


@dataclass(frozen=True)
class Arrays:
    """`scan` is `jax.lax.scan` over one array, and `constant` hides a value from the gradient.

    `with_pullback(function, pullback)` is the function, with a gradient that is faster than JAX's
    own: `pullback(cotangent, *arguments)` gives each argument's cotangent.
    """

    xp: ModuleType
    scan: Callable[..., tuple[Any, Array]]
    constant: Callable[[Array], Array]
    with_pullback: Callable[[Callable[..., Array], Callable[..., tuple]], Callable[..., Array]]
    complex: Callable[[Array, Array], Array]
    has_gradients: bool


def _scan(step: Callable[..., tuple[Any, Array]], carry: Any, items: Array) -> tuple[Any, Array]:
    results = np.empty(0)
    for index, item in enumerate(items):
        carry, result = step(carry, item)
        if not index:
            results = np.empty((len(items), *np.shape(result)), np.asarray(result).dtype)
        results[index] = result
    return carry, results


NUMPY = Arrays(
    np,
    _scan,
    constant=lambda value: value,
    with_pullback=lambda function, _: function,
    complex=lambda real, imaginary: real + 1j * imaginary,
    has_gradients=False,
)


def jax_arrays() -> Arrays:
    import jax  # late: a stored circuit needs none of it

    def with_pullback(function: Callable, pullback: Callable) -> Callable:
        wrapped = jax.custom_vjp(function)
        wrapped.defvjp(
            lambda *arguments: (function(*arguments), arguments),
            lambda arguments, cotangent: pullback(cotangent, *arguments),
        )
        return wrapped

    lax = jax.lax
    return Arrays(jax.numpy, lax.scan, lax.stop_gradient, with_pullback, lax.complex, True)


def parts_of(values: Array, arrays: Arrays = NUMPY) -> Array:
    """The real and imaginary parts on a new first axis. XLA is far faster on real numbers."""

    def pullback(cotangent: Array, _: Array) -> tuple[Array]:
        return (arrays.complex(cotangent[0], -cotangent[1]),)

    stacked = arrays.with_pullback(lambda each: arrays.xp.stack([each.real, each.imag]), pullback)
    return stacked(values)


def joined(parts: Array, arrays: Arrays = NUMPY) -> Array:
    """The inverse of `parts_of`. XLA cancels the one against the other, in gradients too."""

    def pullback(cotangent: Array, _: Array) -> tuple[Array]:
        return (arrays.xp.stack([cotangent.real, -cotangent.imag]),)

    return arrays.with_pullback(lambda each: arrays.complex(each[0], each[1]), pullback)(parts)


def computed_once(pair: Array, arrays: Arrays) -> Array:
    """XLA repeats elementwise work, even a sine, at each use, but it keeps a matrix product."""
    if not arrays.has_gradients:
        return pair

    def same(each: Array) -> Array:
        return arrays.xp.tensordot(np.eye(2, dtype=each.dtype), each, 1)

    return arrays.with_pullback(same, lambda cotangent, _: (same(cotangent),))(pair)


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
