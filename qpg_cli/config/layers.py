"""`circuit.layers`: which layers exist, and which orders can be trained at which width."""

from collections.abc import Sequence

from qpg_cli.errors import InputError, did_you_mean

LAYERS = ("squeeze", "phase", "displace", "kerr", "subtract", "mesh", "complex-mesh")
DEFAULT_LAYERS = ("squeeze", "displace", "kerr", "complex-mesh")
MESHES = ("mesh", "complex-mesh")
NON_GAUSSIAN = ("kerr", "subtract")
FEW_MODES = 4  # a joint state has cutoffᴺ amplitudes
MAX_WIDE_MODES = 300  # a step of the fit multiplies N × N matrices
MAX_LAYERS = 24  # each adds to the time that JAX takes to compile the fit
# Other simulators' names for these gates, which spelling alone would not find.
_OTHER_NAMES = {
    **dict.fromkeys(("beamsplitter", "beam-splitter", "bsgate", "bs"), "mesh"),
    **dict.fromkeys(("interferometer", "unitary", "clements"), "complex-mesh"),
    **dict.fromkeys(("rotation", "rotate", "rgate", "phaseshifter"), "phase"),
    **dict.fromkeys(("kgate", "cubic", "cubic-phase", "cross-kerr"), "kerr"),
    "sgate": "squeeze",
    "dgate": "displace",
}


def checked_layers(layers: tuple[str, ...]) -> tuple[str, ...]:
    """The layers, or a ValueError if no width could train them."""
    if not 1 <= len(layers) <= MAX_LAYERS:
        raise ValueError(f"circuit.layers takes 1 to {MAX_LAYERS} layers; got {len(layers)}.")
    for name in layers:
        if name not in LAYERS:
            hint = did_you_mean(_OTHER_NAMES.get(name, name), LAYERS)
            if name == "loss":
                hint = " Loss is set by circuit.transmission."
            raise ValueError(
                f"circuit.layers has an unknown layer, {name!r:.40}.{hint} "
                f"The layers are {', '.join(LAYERS)}."
            )
    before = layers[: layers.index("subtract")] if "subtract" in layers else layers
    if not {"squeeze", "displace"} & set(before):
        fault = "subtracts a photon from" if "subtract" in layers else "never leaves"
        raise ValueError(
            f"circuit.layers {fault} the vacuum, which has no photons. "
            "The nearest order that can be trained at any width is "
            f"{listed(nearest_wide(('squeeze', *layers)))}."
        )
    return layers


def is_wide(layers: Sequence[str]) -> bool:
    """Whether every non-Gaussian layer comes before the first mesh."""
    return list(layers) == nearest_wide(layers)


def nearest_wide(layers: Sequence[str]) -> list[str]:
    """The same layers, with the meshes moved behind the last non-Gaussian one.

    >>> nearest_wide(["squeeze", "mesh", "displace", "kerr", "complex-mesh"])
    ['squeeze', 'displace', 'kerr', 'mesh', 'complex-mesh']
    """
    end = max((at + 1 for at, name in enumerate(layers) if name in NON_GAUSSIAN), default=0)
    return [*sorted(layers[:end], key=lambda name: name in MESHES), *layers[end:]]


def check_width(layers: Sequence[str], modes: int) -> None:
    if modes > MAX_WIDE_MODES:
        raise InputError(
            f"The data has {modes} assets, and circuit.ansatz: custom takes at most "
            f"{MAX_WIDE_MODES}. Choose fewer with data.assets, or use circuit.ansatz: tails."
        )
    if modes > FEW_MODES and not is_wide(layers):
        raise InputError(
            f"circuit.layers has a kerr or subtract layer after a mesh, which can be trained on at "
            f"most {FEW_MODES} modes; the data has {modes} assets. The nearest order that can be "
            f"trained at this width is {listed(nearest_wide(layers))}. Use that, or choose "
            f"{FEW_MODES} assets with data.assets."
        )


def listed(layers: Sequence[str]) -> str:
    return f"[{', '.join(layers)}]"
