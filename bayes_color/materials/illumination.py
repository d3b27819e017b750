"""A frame's light, by EM over a sample of its cells.

The objective is the log posterior

    (independent / N) Σ log p(colour|β, g, w) + log p(β|w) + log p(w) + Σ log p(g|w),

with S, o and each cell's light summed out. Neighbours are far from independent evidence, so the N
cells count as fewer. Estimates start from the mean colour chart, and the worst are dropped at
each iteration. A step that would lower an estimate's objective is refused and halved.
"""

import functools
from dataclasses import dataclass, field, replace

import cv2
import numpy as np

from bayes_color._native.kernels import kernel
from bayes_color._native.threads import parallel_for
from bayes_color.materials.features import COLOUR
from bayes_color.materials.hypotheses import Hypotheses, hypotheses
from bayes_color.materials.likelihood import normal_equations, score_cells, weigh_sample
from bayes_color.materials.model import OVERCAST, SHADOW, LightClasses, Reflectances

WINDOWS = (6, 8)
"""The rows and columns of windows, in each of which the light has an intensity g of its own."""
LIGHT_DEGREES = 4
"""Of the light's Student-t prior. Its heavy tails admit a light that training never saw."""
# A shallower shadow would explain any texture, and one over all or none of the frame is no shadow.
_FAINTEST_SHADOW, _SHADOW_SHARES = -0.5, (0.03, 0.9)
# This bounds the number of starts, however many classes there are.
_CHART_MATERIALS = 4
_SCORES_WORTH_A_THREAD = 200_000
# How many estimates each iteration improves: from the chart, then the best one in every class.
_STARTS_KEPT, _CLASSES_KEPT = (4, 1), (2, 1, 1)


@dataclass(frozen=True, eq=False)
class LightEstimate:
    """A frame's light.

    Attributes:
        light: The class of the lit cells.
        parameters: (P,) see `hypotheses`.
        shadow: The share in shadow; 0 under an overcast sky.
        proportions: (labels,) p(o) in this frame.
        windows: (2, rows, columns) mean log g in overlapping windows, lit and in shadow.
        stride: The part of its next step that it takes.
    """

    light: int
    parameters: np.ndarray
    shadow: float
    proportions: np.ndarray
    windows: np.ndarray = field(default_factory=lambda: np.zeros((2, *WINDOWS), np.float32))
    stride: float = 1.0


REFERENCE_LIGHT = LightEstimate(OVERCAST, np.zeros(7), 0, np.ones(1))
"""Even light in the diagonal model, under which colour is reflectance."""


@dataclass(frozen=True, eq=False)
class ScoredLight:
    """A `LightEstimate` with the results of its E-step.

    Attributes:
        layout: Which of the problem's layouts fits best.
        responsibilities: (H, N) of the hypotheses `under` the estimate, for the sample.
        shares: (3, labels) the sample's mean prior, its mean posterior, and that in shadow.
        gains: (2, 1, N) the windows' log g at the sample.
        slopes, curvature: See `_light_prior`.
    """

    estimate: LightEstimate
    objective: float
    layout: int
    under: Hypotheses
    responsibilities: np.ndarray
    shares: np.ndarray
    gains: np.ndarray
    slopes: np.ndarray
    curvature: np.ndarray


@functools.lru_cache(16)
def _overlap(length: int, windows: int) -> np.ndarray:
    """(length, windows) triangular weights, as in bilinear upsampling."""
    return cv2.resize(np.eye(windows, dtype=np.float32), (windows, length))


@kernel
def _light_prior(
    parameters: np.ndarray, light: int, means: np.ndarray, precisions: np.ndarray, haze: float
) -> tuple[float, np.ndarray, np.ndarray]:
    """-log p(β|w) up to a constant, its (P,) gradient, and its (P, P) Gauss-Newton curvature.

    The lit light and the shadow each follow a Student-t, and the haze a Gaussian of spread `haze`.
    """
    count, size = len(parameters), means.shape[1]
    slopes, curvature = np.zeros(count), np.zeros((count, count))
    cost = 0.5 * (parameters[-1] / haze) ** 2
    slopes[-1], curvature[-1, -1] = parameters[-1] / haze**2, 1 / haze**2
    for start, own in ((0, light), (size, SHADOW)):
        distance = 0.0
        for i in range(size):
            for j in range(size):
                slopes[start + i] += precisions[own, i, j] * (parameters[start + j] - means[own, j])
            distance += slopes[start + i] * (parameters[start + i] - means[own, i])
        cost += (LIGHT_DEGREES + size) / 2 * np.log1p(distance / LIGHT_DEGREES)
        weight = (LIGHT_DEGREES + size) / (LIGHT_DEGREES + distance)
        for i in range(size):
            slopes[start + i] *= weight
            for j in range(size):
                curvature[start + i, start + j] = weight * precisions[own, i, j]
    return cost, slopes, curvature


def _best(scored: list[ScoredLight], count: int) -> list[ScoredLight]:
    return sorted(scored, key=lambda one: -one.objective)[:count]


@dataclass(eq=False)
class LightProblem:
    """The EM problem for the light of one frame.

    Attributes:
        sample: (planes, rows, columns) cells.
        layouts: (L, labels, N) float32 alternative factors on each cell's p(o).
        light_weights: The user's factors on p(w).
        independent: How many independent cells the sample is worth.
        window_spread: The prior spread of a window's mean log g.
        haze_spread: The prior spread of the haze, in units of reflectance.
    """

    modes: Reflectances
    lights: LightClasses
    sample: np.ndarray
    layouts: np.ndarray
    light_weights: np.ndarray
    independent: float
    window_spread: float = 0.2
    haze_spread: float = 1e-4

    def __post_init__(self) -> None:
        self._cells = self.sample.reshape(len(self.sample), 1, -1)
        self._worth = self.independent / self._cells.shape[2]
        self._down, self._across = map(_overlap, self.sample.shape[1:], WINDOWS)
        self._size = self.lights.mean.shape[1]
        weights = self.lights.weight * self.light_weights
        weights[SHADOW] = 0
        self._classes = np.flatnonzero(weights).tolist()
        self._log_weights = np.log(weights / weights.sum() + 1e-300) + self.lights.log_peaks
        odds = self.lights.weight[SHADOW] / (1 - self.lights.weight[SHADOW])
        self._usual_shadow = 1 - 1 / (1 + odds * self.light_weights[SHADOW])

    def solve(self) -> ScoredLight:
        """The best light, from a cold start."""
        scored = [self.score(estimate) for estimate in self.chart_starts()]
        for count in _STARTS_KEPT:
            scored = [self.improve(one) for one in _best(scored, count)]
        (best,) = _best(scored, 1)
        others = (light for light in self._classes if light != best.estimate.light)
        scored = [best, *(self.score(self._in_class(best.estimate, light)) for light in others)]
        for count in _CLASSES_KEPT:
            scored = [self.improve(one) for one in _best(scored, count)]
        return self.improve(scored[0], windows=True)

    def resume(self, start: LightEstimate) -> ScoredLight:
        """Follow the light from an earlier frame's."""
        start = replace(start, stride=min(2 * start.stride, 1))
        return self.improve(self.improve(self.score(start)), windows=True)

    def without_shadow(self, estimate: LightEstimate) -> ScoredLight:
        """The overcast light that is nearest to a sunny one."""
        lit, depth = estimate.parameters[:-1].reshape(2, -1)[:, :3]
        start = self.start(OVERCAST, lit + estimate.shadow * depth)
        return self.resume(
            replace(start, proportions=estimate.proportions, windows=estimate.windows)
        )

    def start(self, light: int, gains: np.ndarray) -> LightEstimate:
        """An estimate with the given class and three log gains, and the rest at its prior."""
        mean, labels = self.lights.mean, self.modes.label_count
        return LightEstimate(
            light,
            np.concatenate([gains, mean[light, 3:], mean[SHADOW], [0.0]]),
            0 if light == OVERCAST else self._usual_shadow,
            np.full(labels, 1 / labels),
        )

    def chart_starts(self) -> list[LightEstimate]:
        """Each class's mean light, and the lights that make the frame's colour a chart entry."""
        colours, mean = self._cells[COLOUR, 0], self.lights.mean[:, :3]
        chart = self.modes.log_colours()
        sunny = max(self._classes, key=lambda light: (light != OVERCAST, self._log_weights[light]))
        lit = np.median(colours, axis=1) - chart[1:]
        lit = lit[np.argsort((lit - mean[sunny]).var(axis=1))[:_CHART_MATERIALS]]
        gains = [colours.mean(axis=1) - chart.mean(axis=0), *lit, *(lit - mean[SHADOW])]
        return [self.start(light, mean[light]) for light in self._classes] + [
            self.start(sunny, one) for one in gains
        ]

    def score(self, estimate: LightEstimate) -> ScoredLight:
        """The E-step: the objective, and each cell's hypotheses weighed."""
        under = hypotheses(self.modes, estimate.parameters, estimate.shadow)
        gains = (self._down @ estimate.windows @ self._across.T).reshape(2, 1, -1)
        fit, layout, responsibilities, shares = weigh_sample(
            self._cells, gains, under.table, self.layouts, estimate.proportions
        )
        cost, slopes, curvature = _light_prior(
            estimate.parameters,
            estimate.light,
            self.lights.mean,
            self.lights.precision,
            self.haze_spread,
        )
        cost += 0.5 * np.vdot(estimate.windows, estimate.windows) / self.window_spread**2
        objective = self._worth * fit + self._log_weights[estimate.light] - cost
        return ScoredLight(
            estimate, objective, layout, under, responsibilities, shares, gains, slopes, curvature
        )

    def improve(self, scored: ScoredLight, windows: bool = False) -> ScoredLight:
        """One iteration, on the light or on the windows. The objective never falls."""
        h, b, in_g = normal_equations(
            self._cells,
            scored.gains,
            scored.under.table,
            scored.under.jacobian,
            scored.responsibilities,
        )
        estimate = scored.estimate
        stepped = self.score(
            self._step_windows(estimate, in_g) if windows else self._step_light(scored, h, b)
        )
        if stepped.objective >= scored.objective:
            return stepped
        return replace(scored, estimate=replace(estimate, stride=estimate.stride / 2))

    def _in_class(self, estimate: LightEstimate, light: int) -> LightEstimate:
        parameters = estimate.parameters.copy()
        if light == OVERCAST:
            parameters[self._size : -1] = self.lights.mean[SHADOW]
        shadow = 0 if light == OVERCAST else estimate.shadow or self._usual_shadow
        return LightEstimate(light, parameters, shadow, estimate.proportions)

    def _step_light(self, scored: ScoredLight, h: np.ndarray, b: np.ndarray) -> LightEstimate:
        """Equations 18-21 in log colour, with the prior counted once."""
        estimate, size = scored.estimate, self._size
        slopes = (self._worth * b - scored.slopes)[:, None]
        step = cv2.solve(self._worth * h + scored.curvature, slopes)[1]
        parameters = estimate.parameters + estimate.stride * step[:, 0]
        depth = parameters[size : size + 3]
        depth -= max(sum(depth.tolist()) / 3 - _FAINTEST_SHADOW, 0)

        expected, found, in_shadow = scored.shares
        proportions = estimate.proportions * (found + 0.01) / (expected + 0.01)
        shadow = sum(in_shadow.tolist()) / (found @ self.modes.can_be_shaded + 1e-9)
        shadow = estimate.shadow and min(max(shadow, _SHADOW_SHARES[0]), _SHADOW_SHARES[1])
        return LightEstimate(
            estimate.light,
            parameters,
            shadow,
            proportions / sum(proportions.tolist()),
            estimate.windows,
            estimate.stride,
        )

    def _step_windows(self, estimate: LightEstimate, in_g: np.ndarray) -> LightEstimate:
        """p(g|w) in each window, from the cells that it covers."""
        totals = self._down.T @ in_g.reshape(2, 2, *self.sample.shape[1:]) @ self._across
        prior_precision = 1 / (self._worth * self.window_spread**2)
        step = (totals[:, 0] - prior_precision * estimate.windows) / (
            totals[:, 1] + prior_precision
        )
        return replace(
            estimate, windows=(estimate.windows + estimate.stride * step).astype(np.float32)
        )


def posterior(
    modes: Reflectances, light: LightEstimate, cells: np.ndarray, priors: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Every cell's (labels, h, w) p(o|colour) and (h, w) expected shade, for (labels, h) priors."""
    height, width = cells.shape[1:]
    gains = np.empty((2, height, width), np.float32)
    for windows, enlarged in zip(light.windows, gains, strict=True):
        cv2.resize(windows, (width, height), enlarged)
    table = hypotheses(modes, light.parameters, light.shadow).table
    out = np.empty((len(priors) + 1, height, width), np.float32)
    priors = np.ascontiguousarray(priors, np.float32)
    job = functools.partial(score_cells, cells, gains, table, priors, out)
    parallel_for(job, height, least=1 + _SCORES_WORTH_A_THREAD // (width * len(table)))
    return out[:-1], out[-1]
