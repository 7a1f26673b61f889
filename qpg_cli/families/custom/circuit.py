"""A circuit of the user's own layers."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any, Self

import numpy as np

from qpg_cli import progress
from qpg_cli.config.layers import FEW_MODES, NON_GAUSSIAN, check_width, is_wide
from qpg_cli.errors import InputError
from qpg_cli.families.custom.arrays import symmetric_power
from qpg_cli.families.custom.branches import branch_counts
from qpg_cli.families.custom.few_modes import FewModes
from qpg_cli.families.custom.layers import Layer, setting_count
from qpg_cli.families.custom.wide import Wide, sources_of
from qpg_cli.families.custom.wigner import Source
from qpg_cli.optics import Complexes, Floats
from qpg_cli.optics.circuit import Circuit, NoExactForm, NoSampler, check_counts
from qpg_cli.optics.device import Device
from qpg_cli.optics.gates import Column, on_each_mode
from qpg_cli.optics.mixture import SourceMixture
from qpg_cli.optics.phase_space import PhaseSpace, SourceHardness
from qpg_cli.optics.sampler import Sampler

_BLOCK_ROWS = 8192  # of samples; progress is shown between blocks


@dataclass(frozen=True, eq=False)
class CustomCircuit(Circuit):
    """The layers in time order, loss, homodyne detection, and then the real `linear_map`.

    `splitter_transmission` is the share of the light that passes each beam splitter.
    """

    layers: tuple[Layer, ...]
    transmission: Floats
    linear_map: Floats | None = None
    splitter_transmission: float = 1.0
    ansatz: str = "custom"

    def __post_init__(self) -> None:
        for each in self.layers:
            check_counts(**{each.kind: (each.settings, setting_count(each.kind, self.modes))})
        if self.linear_map is not None and self.linear_map.shape != (self.modes, self.modes):
            raise ValueError(f"linear_map must be {self.modes} × {self.modes}")
        check_width(self.kinds, self.modes)
        check_splitter_loss(self.kinds, self.splitter_transmission)

    @classmethod
    def of(cls, layers: Sequence[Layer], modes: int, transmission: Floats | float = 1.0) -> Self:
        return cls(tuple(layers), np.full(modes, transmission, float))

    @property
    def kinds(self) -> list[str]:
        return [each.kind for each in self.layers]

    @property
    def layer_names(self) -> list[str]:
        """A kind that is repeated is numbered: kerr 1, kerr 2."""
        totals, seen = Counter(self.kinds), Counter[str]()
        names = []
        for kind in self.kinds:
            seen[kind] += 1
            names.append(f"{kind} {seen[kind]}" if totals[kind] > 1 else kind)
        return names

    @property
    def readout(self) -> Floats | None:
        return self.linear_map

    @property
    def is_lossy(self) -> bool:
        return super().is_lossy or self.splitter_transmission < 1

    @cached_property
    def wide(self) -> Wide | None:
        """The engine for any width, if the order of the layers allows it."""
        if not is_wide(self.kinds):
            return None
        return Wide(self.layers, self.transmission, self.splitter_transmission)

    @cached_property
    def few_modes(self) -> FewModes | None:
        """The engine for any order, if the state of all modes is small and pure."""
        return FewModes(self.layers, self.transmission) if self.has_joint_state else None

    @property
    def has_joint_state(self) -> bool:
        return has_joint_state(self.modes, self.splitter_transmission)

    @property
    def engine(self) -> Wide | FewModes:
        engine = self.wide or self.few_modes
        assert engine
        return engine

    @cached_property
    def sources(self) -> list[Source]:
        """Each mode's state as it enters the first mesh."""
        return self.wide.sources if self.wide else sources_of(self.layers, self.modes)[1]

    def columns(self) -> Iterator[Column]:
        for name, each in zip(self.layer_names, self.layers, strict=True):
            for kind, modes, values in each.gates(self.modes):
                is_idle = kind == "kerr" or (kind, each.kind) == ("phase", "mesh")
                if is_idle:
                    yield from on_each_mode(name, kind, values, idle=0)
                    continue
                yield Column(name, kind, modes, values)
                if kind == "beamsplitter" and self.splitter_transmission < 1:
                    kept = np.full(modes.size, self.splitter_transmission)
                    yield Column(name, "loss", modes.reshape(-1, 1), kept)
        yield from on_each_mode("loss", "loss", self.transmission, idle=1)

    def mean(self) -> Floats:
        return self._map @ self.engine.mean

    def covariance(self) -> Floats:
        covariance = self._map @ self.engine.covariance @ self._map.T
        return (covariance + covariance.T) / 2

    def matching(self, correlation: Floats, rotation: Floats | None = None) -> Self:
        """With the linear map that whitens the detectors' values, turns and correlates them."""
        whitening = symmetric_power(self.engine.covariance, -0.5)
        turned = whitening if rotation is None else rotation @ whitening
        matched = replace(self, linear_map=symmetric_power(correlation, 0.5) @ turned)
        # The engines stop at the detectors, so they still hold.
        vars(matched).update({k: v for k, v in vars(self).items() if k in ("wide", "few_modes")})
        return matched

    def characteristic(self, frequencies: Floats) -> Complexes:
        return self.engine.characteristic(np.atleast_2d(frequencies) @ self._map)

    def log_density(self, outcomes: Floats) -> Floats:
        if self.is_gaussian:
            return super().log_density(outcomes)
        found = np.zeros(len(outcomes))
        patterns, of_row = np.unique(~np.isnan(outcomes), axis=0, return_inverse=True)
        for index, is_seen in enumerate(patterns):
            if is_seen.any():
                rows = of_row.ravel() == index
                found[rows] = self._log_density_of(is_seen, outcomes[rows][:, is_seen])
        return found

    def source_mixture(self) -> SourceMixture:
        if self.wide and self.wide.has_density:
            return self.wide.mixture(self._map)
        return super().source_mixture()

    def _log_density_of(self, is_seen: np.ndarray, values: Floats) -> Floats:
        is_whole, wide = is_seen.all(), self.wide
        engine = wide if is_whole and wide and wide.has_density else self.few_modes
        if engine is None:
            raise NoExactForm(
                f"Beyond {FEW_MODES} modes, or with lossy splitters, a custom circuit has an exact "
                "density only for whole rows, real meshes and even loss. Its MMD is always exact."
            )
        if not is_whole and isinstance(engine, FewModes):
            return engine.projected_log_density(self._map[is_seen], values)
        detected = np.asarray(np.linalg.solve(self._map, values.T).T, float)
        return engine.log_density(detected) - np.linalg.slogdet(self._map)[1]

    @cached_property
    def sampling(self) -> str | None:
        """Why exact samples are easy to draw, if we know that they are."""
        if self.is_gaussian:
            return "the circuit is Gaussian"
        if self.wide and self.wide.is_real:
            return "the mesh is real"
        if self.wide and self.wide.can_draw:
            return "the negativity is gone"
        return "the modes are few" if self.has_joint_state else None

    def sampler(self) -> Sampler:
        if self.is_gaussian:
            return replace(Sampler.normal(self.covariance()), offset=self.mean())
        engine = self.wide if self.wide and self.wide.can_draw else self.few_modes
        if engine is None:
            raise NoSampler(
                f"We know no efficient way to sample this circuit: it mixes {self.modes} sources "
                "through a complex mesh, and their Wigner functions are negative. 'qpg export' "
                "writes it for a device or a simulator, and 'qpg evaluate' needs no samples. For "
                "samples here, train with mesh in place of complex-mesh, with "
                "circuit.transmission: 0.5 and no squeeze after a mesh, or on at most "
                f"{FEW_MODES} assets."
            )
        return Sampler(
            engine.draw,
            self._map.T,
            block_values=_BLOCK_ROWS * self.modes,
            affordable_shots=engine.affordable_shots,
        )

    def on_device(self, device: Device, most_squeezing: float = np.inf) -> Self:
        check_device(device, self.modes)
        layers = tuple(
            Layer(each.kind, each.settings.clip(-most_squeezing, most_squeezing))
            if each.kind == "squeeze"
            else each
            for each in self.layers
        )
        return replace(self, layers=layers, splitter_transmission=device.splitter_transmission)

    def phase_space(self) -> PhaseSpace:
        branches = branch_counts(self.layers, self.modes, self.engine.cutoff)
        sources = progress.track(self.sources, "Measuring negativity")
        figures = [
            SourceHardness(source.photons, source.negativity(), source.positive_transmission, count)
            for source, count in zip(sources, branches, strict=True)
        ]
        return PhaseSpace(self.sampling, figures, [source.wigner for source in self.sources])

    def after_each_layer(self) -> list[tuple[str, Circuit]]:
        perfect = np.ones(self.modes)
        return [
            (name, replace(self, layers=self.layers[:count], transmission=perfect, linear_map=None))
            for count, name in enumerate(self.layer_names, 1)
        ]

    def fock_states(self, layer: str) -> list[Complexes]:
        layers = self.layers[: self.layer_names.index(layer) + 1]
        if is_wide([each.kind for each in layers]):
            return [source.amplitudes for source in sources_of(layers, self.modes)[1]]
        return [self._joint_states(len(layers))]

    @cached_property
    def _joint_states(self) -> Callable[[int], Complexes]:
        """After so many layers. An explanation asks for each more than once."""
        return cache(lambda count: FewModes(self.layers[:count], self.transmission).amplitudes)

    def stored(self) -> dict[str, Any]:
        return {
            "ansatz": self.ansatz,
            "layers": [{"kind": each.kind, "settings": each.settings} for each in self.layers],
            "splitter_transmission": self.splitter_transmission,
            "transmission": self.transmission,
            "linear_map": self._map,
        }

    @cached_property
    def _map(self) -> Floats:
        return np.eye(self.modes) if self.linear_map is None else self.linear_map


def has_joint_state(modes: int, splitter_transmission: float) -> bool:
    return modes <= FEW_MODES and splitter_transmission == 1


def check_device(device: Device, modes: int) -> None:
    if device.source_efficiency < 1 or device.phase_jitter or device.columns(modes) != modes:
        raise InputError(
            "A custom circuit has pure sources and whole, steady meshes, so it takes no "
            "circuit.source_efficiency, circuit.phase_jitter or circuit.depth, nor a preset "
            "other than bulk. Give its loss as circuit.transmission or circuit.splitter_loss_db."
        )


def check_splitter_loss(kinds: Sequence[str], splitter_transmission: float) -> None:
    if splitter_transmission < 1 and not is_wide(kinds):
        raise InputError(
            f"circuit.splitter_loss_db would hand a mixed state to the {' or '.join(NON_GAUSSIAN)} "
            "layer after the mesh, and custom circuits are pure until their last such layer. Put "
            "the meshes last in circuit.layers, or give the loss as circuit.transmission."
        )
