"""In words, what a replay has checked and what it has not."""

from collections.abc import Iterator

from qpg_cli.interop.standalone.circuit_data import Setup
from qpg_cli.interop.standalone.fock_space import PAIR_LEVELS
from qpg_cli.interop.standalone.replay import Replay


def checked(setup: Setup, found: Replay, merge: bool) -> Iterator[str]:
    kinds = {gate[0] for gate in setup.gates}
    if found.method == "gaussian":
        yield "The whole circuit, in the Gaussian simulator."
    elif found.method == "fock":
        yield (
            f"All modes together in the Fock simulator, at a cutoff of {found.cutoff}, at least up "
            "to the last Kerr gate or subtraction. Any later gates in the Gaussian simulator."
        )
    else:
        yield from _by_source(setup, found, kinds)
    if "subtract" in kinds:
        yield "Photon subtraction is no gate in the simulator: its state was lowered outside it."
    if "jitter" in kinds:
        yield "The jitter, as an exact average over the simulator's phase gates after each column."
    if setup.readout is not None:
        yield "The readout, as a matrix applied to the simulator's moments."
    if merge:
        yield (
            "Each mesh, with its loss, went in as one matrix, multiplied out from the gate list by "
            "code apart from our engine. A corner of the circuit also went gate by gate."
        )


def _by_source(setup: Setup, found: Replay, kinds: set[str]) -> Iterator[str]:
    if kinds & {"kerr", "subtract"}:
        yield (
            f"Each source, alone in the Fock simulator, at cutoffs of up to {found.cutoff:,}"
            "; its last phase gates there on one photon."
        )
        order = [gate[0] for gate in setup.gates if gate[0] in ("loss", "kerr")]
        if "loss" in order and "kerr" in order[order.index("loss") :]:
            yield "Loss before a Kerr gate, as a binomial sum outside the simulator."
    else:
        yield "Each source, alone in the Gaussian simulator."
    if "squeeze2" in kinds and found.cutoff:
        yield (
            f"A two-mode squeezer's first {PAIR_LEVELS} levels come from the simulator, and the "
            "later ones continue their geometric series."
        )
    if "cross_kerr" in kinds:
        yield (
            "Each ancilla's photon numbers, and each cross-Kerr gate on one photon a mode. "
            "The average over the ancillas' photons is taken outside the simulator."
        )
    if setup.drives:
        yield (
            "Each drive's phase on each mode at each level, in the simulator. The exact average "
            "over the levels is taken outside it."
        )
    yield "All later gates, in the Gaussian simulator, on light with the sources' moments."
    if found.shape is not None:
        yield "Skewness and kurtosis, by adding up the sources' cumulants outside the simulator."


def unchecked(setup: Setup, found: Replay, merge: bool) -> Iterator[str]:
    has_jitter = any(gate[0] == "jitter" for gate in setup.gates)
    if found.method == "sources" and found.cutoff:
        yield "The state of the whole circuit in Fock space: it is mixed, or does not fit."
    if found.shape is None:
        why = "jitter joins all the modes" if has_jitter else "the ancillas have too many levels"
        yield f"The outputs' moments beyond the second, and so their tails: {why}."
    elif found.method != "gaussian":
        yield "Moments beyond the fourth, and those beyond the second that join several outputs."
    if found.truncation:
        yield (
            f"Agreement closer than about {found.truncation:.0e}, which is what a cutoff of "
            f"{found.cutoff} leaves in doubt. The simulator can afford no higher one."
        )
    if merge:
        yield "The other beam splitters and losses, singly in the simulator; --every-gate does it."
