"""The exact Kerr phases, from Piquasso's Fock simulator."""

import numpy as np

from qpg_cli.optics import Complexes


def simulated_kerr_phases(kappa: float, levels: int) -> Complexes:
    """What the gate multiplies |n⟩ by for n < `levels`, read off an even superposition."""
    import piquasso as pq  # late: it takes a second to import

    simulator = pq.PureFockSimulator(d=1, config=pq.Config(cutoff=levels))
    state = simulator.create_initial_state()
    state.state_vector = np.full(levels, levels**-0.5, complex)
    program = pq.Program([pq.Kerr(xi=kappa).on_modes(0)])
    return simulator.execute(program, initial_state=state).state.state_vector * levels**0.5
