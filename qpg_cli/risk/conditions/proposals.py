"""Which states to try: a mixture of stories, learnt from weighted trials.

A story gives independent odds for the drive's level and for each source's component. "The market
crashes" favours wild levels, and "this asset jumps" one source's widest normal. Broad stories
always keep a share of the trials as guards, so that no way into the event is lost for good.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from qpg_cli.optics import Floats
from qpg_cli.optics.normal_mixture import log_sum
from qpg_cli.risk.conditions.normal_form import NormalForm, States, drawn_components

# The guards are the opening stories, and the learnt odds flattened by this power.
_GUARD_SHARE, _BLUR = 0.3, 0.5
# Sources that matter less than these keep their own odds: learning them would only add noise.
_LEARNT_SOURCES, _LEARNT_A_CONSTRAINT = 24, 3
_LEAST_IMPORTANCE = 0.003
_JUMPING_SOURCES = 4
_MOST_BANDS = 128
_EM_STEPS = 2
# A departure from the broader odds counts once it is this many times what chance would give.
_SHRINKAGE = 1.5


@dataclass(frozen=True, eq=False)
class Stories:
    """`bands` has shape (stories, bands), and `components` (stories, sources, normals)."""

    shares: Floats
    bands: Floats
    components: Floats

    def joined(self, other: "Stories", share: float) -> "Stories":
        return Stories(
            np.append(self.shares * (1 - share), other.shares * share),
            np.vstack([self.bands, other.bands]),
            np.vstack([self.components, other.components]),
        )


@dataclass(frozen=True, eq=False)
class Proposal:
    """Only the sources in `learnt`, and the level's band in `band_of`, depart from the circuit."""

    form: NormalForm
    learnt: np.ndarray
    band_of: np.ndarray
    opening: Stories
    stories: Stories
    guards: Stories | None = None

    @classmethod
    def start(cls, form: NormalForm, loadings: Floats) -> "Proposal":
        """For constraints with these `loadings` on y."""
        importance = form.importance(loadings)
        most = _LEARNT_SOURCES + _LEARNT_A_CONSTRAINT * len(loadings)
        most = min(most, int((importance > _LEAST_IMPORTANCE).sum()))
        learnt = np.argsort(-importance, kind="stable")[:most]
        band_of = _bands(np.log(form.level_moments[1] @ loadings.T**2))
        bands, weights = np.bincount(band_of, np.exp(form.log_levels)), form.weights[learnt]
        # Powers below 1 flatten the odds, so that rare states are tried often.
        own, by_importance = np.ones(most), 1 - 0.8 * np.sqrt(importance[learnt].clip(0, 1))
        jumps = [1.0 * (np.arange(most) != j) for j in range(min(most, _JUMPING_SOURCES))]
        powers = [(1.0, own), (0.0, own), (0.0, by_importance), (0.4, by_importance)]
        powers += [(0.4, jump) for jump in jumps]
        opening = Stories(
            np.full(len(powers), 1 / len(powers)),
            _normalised(np.array([bands**power for power, _ in powers])),
            _normalised(np.array([weights ** power[:, None] for _, power in powers])),
        )
        return cls(form, learnt, band_of, opening, opening)

    @cached_property
    def _all(self) -> Stories:
        return self.stories.joined(self.guards, _GUARD_SHARE) if self.guards else self.stories

    @cached_property
    def _own(self) -> tuple[Floats, Floats]:
        """The circuit's odds for the bands and for the learnt sources' components."""
        return self.opening.bands[0], self.opening.components[0]

    def draw(self, count: int, rng: np.random.Generator) -> tuple[States, Floats]:
        """States, and the log of the circuit's probability of each over this proposal's."""
        form, stories = self.form, self._all
        if form.is_normal:
            return States(np.zeros(count, int), np.zeros((0, count), np.int8)), np.zeros(count)
        sizes = rng.multinomial(count, stories.shares)
        within = np.exp(form.log_levels) / self._own[0][self.band_of]
        by_level = rng.multinomial(sizes, _normalised(within * stories.bands[:, self.band_of]))
        levels = np.tile(np.arange(len(within)), len(sizes)).repeat(by_level.ravel())
        weights = np.tile(form.weights, (len(sizes), 1, 1))
        weights[:, self.learnt] = stories.components
        states = States(levels, drawn_components(weights, sizes, rng))
        return states, -log_sum(self._log_odds(*self._features(states), stories)).astype(float)

    def refitted(self, states: States, weights: Floats) -> "Proposal":
        """By expectation–maximisation on trials whose `weights` sum to 1."""
        features, stories = self._features(states), self.stories
        own_bands, own_components = self._own
        pooled_bands, pooled_components = self._frequencies(*features, weights[None])
        size = 1 / (weights @ weights)
        broad_bands = _shrunk(pooled_bands, _normalised(own_bands**0.5), size)
        broad_components = _shrunk(pooled_components, own_components, size)
        for _ in range(_EM_STEPS):
            logs = self._log_odds(*features, stories)
            shares = np.exp(np.maximum(logs - log_sum(logs.copy()), -50)) * weights
            totals = shares.sum(axis=1)
            shares /= totals[:, None]
            sizes = 1 / np.einsum("st,st->s", shares, shares)
            bands, components = self._frequencies(*features, shares)
            stories = Stories(
                _normalised(totals + 0.01),
                _shrunk(bands, broad_bands, sizes[:, None]),
                _shrunk(components, broad_components, sizes[:, None, None]),
            )
        blurred = Stories(
            np.ones(1), _normalised(broad_bands**_BLUR), _normalised(broad_components**_BLUR)
        )
        return replace(self, stories=stories, guards=blurred.joined(self.opening, 0.5))

    def _features(self, states: States) -> tuple[np.ndarray, np.ndarray]:
        """Each state's band, and its column of 0s with a 1 for each learnt source's component."""
        normals = np.arange(self.form.weights.shape[1], dtype=np.int8)[:, None]
        chosen = states.components[self.learnt, None] == normals
        return self.band_of[states.levels], chosen.reshape(-1, len(states.levels)).astype(
            np.float32
        )

    def _log_odds(self, bands: np.ndarray, chosen: np.ndarray, stories: Stories) -> np.ndarray:
        """Each story's share times its odds of each state over the circuit's: (stories, count)."""
        by_band = np.log(stories.bands / self._own[0] * stories.shares[:, None])
        by_component = np.log(stories.components / self._own[1]).reshape(len(by_band), -1)
        logs = by_component.astype(np.float32) @ chosen
        logs += by_band.astype(np.float32).take(bands, axis=1)
        return logs

    def _frequencies(
        self, bands: np.ndarray, chosen: np.ndarray, weights: Floats
    ) -> tuple[Floats, Floats]:
        own_bands, own_components = self._own
        by_band = np.array([np.bincount(bands, story, len(own_bands)) for story in weights], float)
        return by_band, (weights @ chosen.T).reshape(len(weights), *own_components.shape)


def _normalised(odds: Floats) -> Floats:
    return odds / odds.sum(axis=-1, keepdims=True)


def _shrunk(seen: Floats, broad: Floats, size: Floats | float) -> Floats:
    """James and Stein's estimate, from frequencies among `size` trials: near `broad` unless a χ²
    test tells them apart.
    """
    surprise = size * ((seen - broad) ** 2 / (seen + broad)).sum(axis=-1, keepdims=True) * 2
    cells = np.minimum(size * (seen + broad), 1).sum(axis=-1, keepdims=True)
    doubt = np.minimum(1, _SHRINKAGE * cells / (surprise + 1e-300))
    return doubt * broad + (1 - doubt) * seen


def _bands(log_variances: Floats) -> np.ndarray:
    """Levels that widen the constraints alike share a band, and so what is learnt of it."""
    if len(log_variances) <= _MOST_BANDS:
        return np.arange(len(log_variances))
    centred = log_variances - log_variances.mean(axis=0)
    scores = centred @ np.linalg.svd(centred, full_matrices=False)[2][:2].T
    width = (np.ptp(scores) + 1e-9) / _MOST_BANDS
    while (
        bands := np.unique(scores // width, axis=0, return_inverse=True)[1].ravel()
    ).max() >= _MOST_BANDS:
        width *= 1.3
    return bands
