"""Interpretable quantum photonic generative models: fit, sample and evaluate."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from qpg_cli.generator import PhotonicGenerator

__version__ = "0.2.0"
__all__ = ["PhotonicGenerator", "__version__"]


def __getattr__(name: str) -> Any:
    """The estimator is imported when it is asked for, so that the command line starts fast."""
    if name != "PhotonicGenerator":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from qpg_cli.generator import PhotonicGenerator

    return PhotonicGenerator
