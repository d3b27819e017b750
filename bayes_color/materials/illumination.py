"""A frame's light, by EM over a sample of its cells.

The objective is the log posterior

    (independent / N) Σ log p(colour|β, g, w) + log p(β|w) + log p(w) + Σ log p(g|w),

with S, o and each cell's light summed out. Neighbours are far from independent evidence, so the N
cells count as fewer. Candidates start from the mean colour chart, and the worse half is dropped at
each iteration. A step that would lower a candidate's objective is refused and halved.
"""

import functools
from dataclasses import dataclass, fields, replace

import cv2
import numpy as np

from bayes_color.materials.cells import COLOUR
from bayes_color.materials.hypotheses import LABEL, SHADE, UPPER, hypotheses
from bayes_color.materials.likelihood import joint_densities, normal_equations, score_cells
from bayes_color.materials.model import OVERCAST, SHADOW, LightClasses, Reflectances

WINDOWS = (6, 8)
_LIGHT_DEGREES = 4
_FAINTEST_SHADOW = -0.5
_CHART_MATERIALS = 4
_COLD_ITERATIONS = 7
_SYMMETRIC = np.zeros((3, 3), int)
_SYMMETRIC[UPPER] = _SYMMETRIC.T[UPPER] = 3 + np.arange(6)


@dataclass(frozen=True, eq=False)
class Candidates:
    """C guesses at a frame's light.

    Attributes:
        light: (C,) the class of the lit cells.
        parameters: (C, P) see `hypotheses`.
        shadow: (C,) the share in shadow; 0 under an overcast sky.
        proportions: (C, labels) p(o) in this frame.
        windows: (C, 2, rows, columns) mean log g in overlapping windows, lit and in shadow.
        stride: (C,) the part of its next step that each takes.
    """

    light: np.ndarray
    parameters: np.ndarray
    shadow: np.ndarray
    proportions: np.ndarray
    windows: np.ndarray
    stride: np.ndarray


@dataclass(frozen=True, eq=False)
class Scored(Candidates):
    """Candidates with their E-step.

    Attributes:
        objective: (C,).
        layout: (C,) which of the problem's layouts fits best.
        strangeness: (C,) the squared Mahalanobis distance of the lit light from its class.
        responsibilities: (C, H, N).
        expected: (C, labels) the mean of p(o) over the sample.
    """

    objective: np.ndarray
    layout: np.ndarray
    strangeness: np.ndarray
    responsibilities: np.ndarray
    expected: np.ndarray
    table: np.ndarray
    jacobian: np.ndarray
    gains: np.ndarray


REFERENCE_LIGHT = Candidates(
    np.array([OVERCAST]),
    np.zeros((1, 7)),
    np.zeros(1),
    np.ones((1, 1)),
    np.zeros((1, 2, *WINDOWS), np.float32),
    np.ones(1),
)
"""Even light in the diagonal model, under which colour is reflectance."""


def _take(scored: Scored, index: np.ndarray) -> Scored:
    return Scored(*(getattr(scored, field.name)[index] for field in fields(scored)))


@functools.lru_cache(16)
def _overlap(length: int, windows: int) -> np.ndarray:
    """(length, windows) triangular weights, as in bilinear enlargement."""
    return cv2.resize(np.eye(windows, dtype=np.float32), (windows, length))


@dataclass(eq=False)
class LightProblem:
    """The light of one frame, to be estimated.

    Attributes:
        sample: (8, rows, columns) cells.
        layouts: (L, labels, N) alternative factors on each cell's p(o).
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
    window_spread: float
    haze_spread: float

    def __post_init__(self) -> None:
        self._cells = self.sample.reshape(len(self.sample), 1, -1)
        self._worth = self.independent / self._cells.shape[2]
        self._down, self._across = map(_overlap, self.sample.shape[1:], WINDOWS)
        self._size = self.lights.mean.shape[1]
        self._precision = np.linalg.inv(self.lights.covariance)
        weights = self.lights.weight * self.light_weights
        weights[SHADOW] = 0
        self._classes = np.flatnonzero(weights)
        self._log_weights = np.log(weights / weights.sum() + 1e-300)
        self._log_weights += 0.5 * np.linalg.slogdet(self._precision)[1]
        odds = self.lights.weight[SHADOW] / (1 - self.lights.weight[SHADOW])
        self._usual_shadow = 1 - 1 / (1 + odds * self.light_weights[SHADOW])

    def solve(self) -> Scored:
        """The best light, from a cold start."""
        scored = self.score(self.chart_starts())
        for iteration in range(_COLD_ITERATIONS):
            scored = self.improve(scored)
            keep = max(len(scored.light) // 2, 1)
            if iteration == 2:
                scored = self.score(
                    self.in_every_class(_take(scored, np.argsort(-scored.objective)[:1]))
                )
            elif iteration not in (3, 4):
                scored = _take(scored, np.argsort(-scored.objective)[:keep])
        return self.improve(_take(scored, np.argsort(-scored.objective)[:1]), windows=True)

    def resume(self, start: Candidates) -> Scored:
        """Follow the light from an earlier frame's."""
        return self.improve(self.improve(self.score(start)), windows=True)

    def starts(self, light: np.ndarray, gains: np.ndarray) -> Candidates:
        """Candidates with the given classes and (C, 3) log gains, and the rest at its prior."""
        count, labels = len(light), self.modes.label_count
        step = np.tile(self.lights.mean[SHADOW], (count, 1))
        parameters = np.column_stack([gains, self.lights.mean[light, 3:], step, np.zeros(count)])
        return Candidates(
            light,
            parameters,
            np.where(light == OVERCAST, 0, self._usual_shadow),
            np.full((count, labels), 1 / labels),
            np.zeros((count, 2, *WINDOWS), np.float32),
            np.ones(count),
        )

    def chart_starts(self) -> Candidates:
        """Each class's mean light, and the lights that make the frame's colour a chart entry."""
        colours = self._cells[COLOUR, 0]
        typical, chart = np.median(colours, axis=1), self.modes.log_colours()
        means = self.lights.mean[self._classes, :3]
        sunny = self._classes[
            np.argmax(self._log_weights[self._classes] - 99 * (self._classes == OVERCAST))
        ]
        lit = typical - chart[1:]
        hue = lit - self.lights.mean[sunny, :3]
        lit = lit[np.argsort(hue.var(axis=1))[:_CHART_MATERIALS]]
        gains = np.vstack(
            [
                means,
                colours.mean(axis=1) - chart.mean(axis=0),
                lit,
                lit - self.lights.mean[SHADOW, :3],
            ]
        )
        light = np.concatenate([self._classes, np.full(len(gains) - len(means), sunny)])
        return self.starts(light, gains)

    def in_every_class(self, one: Candidates) -> Candidates:
        """One candidate, as it would be in each class that is allowed."""
        first = np.zeros(len(self._classes), int)
        copies = Candidates(*(getattr(one, field.name)[first] for field in fields(Candidates)))
        shadow = np.where(self._classes == OVERCAST, 0, one.shadow[0] or self._usual_shadow)
        parameters = copies.parameters
        parameters[shadow == 0, self._size : -1] = self.lights.mean[SHADOW]
        return replace(copies, light=self._classes, shadow=shadow, stride=np.ones(len(first)))

    def score(self, candidates: Candidates, any_shadow: bool = False) -> Scored:
        """The E-step: each candidate's objective, and each cell's hypotheses weighed."""
        shadow = candidates.shadow + 1e-30 * any_shadow
        under = hypotheses(self.modes, candidates.parameters, shadow)
        gains = self._down @ candidates.windows @ self._across.T
        gains = gains.reshape(len(gains), 2, 1, -1)
        densities = joint_densities(self._cells, gains, under.table)
        label = under.table[0, :, LABEL].astype(int)
        members = (label == np.arange(self.modes.label_count)[:, None]).astype(np.float32)
        priors = candidates.proportions.astype(np.float32)[:, None, :, None] * self.layouts
        priors /= priors.sum(axis=2, keepdims=True)
        evidence = ((members @ densities)[:, None] * priors).sum(axis=2) + np.float32(1e-30)
        fits = self._worth * np.log(evidence).sum(axis=2, dtype=float)
        layout = fits.argmax(axis=1)
        chosen = np.arange(len(fits)), layout
        densities *= (priors[chosen] / evidence[chosen][:, None])[:, label]
        distances = self._distances(candidates)[1]
        log_prior = (
            self._log_weights[candidates.light]
            - (_LIGHT_DEGREES + self._size) / 2 * np.log1p(distances / _LIGHT_DEGREES).sum(axis=1)
            - 0.5 * (candidates.parameters[:, -1] / self.haze_spread) ** 2
            - 0.5 * np.square(candidates.windows / self.window_spread).sum(axis=(1, 2, 3))
        )
        return Scored(
            *(getattr(candidates, field.name) for field in fields(Candidates)),
            fits[chosen] + log_prior,
            layout,
            distances[:, 0],
            densities,
            priors[chosen].mean(axis=2),
            under.table,
            under.jacobian,
            gains,
        )

    def improve(self, scored: Scored, windows: bool = False) -> Scored:
        """One iteration, on the lights or on the windows. No objective falls."""
        sums, in_g = normal_equations(
            self._cells, scored.gains, scored.table, scored.responsibilities
        )
        proposal = self._step_windows(scored, in_g) if windows else self._step_light(scored, sums)
        stepped = self.score(proposal, any_shadow=scored.table.shape[1] > len(self.modes.label))
        refused = ~(stepped.objective >= scored.objective)
        if not refused.any():
            return stepped
        kept = replace(scored, stride=scored.stride / 2)
        return Scored(
            *(
                np.where(refused.reshape(-1, *[1] * (old.ndim - 1)), old, getattr(stepped, name))
                for name, old in vars(kept).items()
            )
        )

    def _distances(self, candidates: Candidates) -> tuple[np.ndarray, np.ndarray]:
        """(C, 2, size) Σ⁻¹(β - μ) and (C, 2) Mahalanobis distances, lit and in shadow."""
        classes = np.column_stack([candidates.light, np.full(len(candidates.light), SHADOW)])
        offsets = (
            candidates.parameters[:, :-1].reshape(-1, 2, self._size) - self.lights.mean[classes]
        )
        pulls = (self._precision[classes] @ offsets[..., None])[..., 0]
        return pulls, (pulls * offsets).sum(axis=2)

    def _step_light(self, scored: Scored, sums: np.ndarray) -> Candidates:
        """Equations 18-21 in log colour, with the prior counted once."""
        count, size = len(sums), self._size
        sums = self._worth * sums.astype(float)
        transposed = scored.jacobian.reshape(count, -1, 2 * size + 1).transpose(0, 2, 1)
        weighted = (sums[..., _SYMMETRIC] @ scored.jacobian).reshape(count, -1, 2 * size + 1)
        h, b = transposed @ weighted, (transposed @ sums[..., :3].reshape(count, -1, 1))[..., 0]
        pulls, distances = self._distances(scored)
        firmness = ((_LIGHT_DEGREES + size) / (_LIGHT_DEGREES + distances))[..., None]
        h[:, :size, :size] += firmness[:, 0, None] * self._precision[scored.light]
        h[:, size:-1, size:-1] += firmness[:, 1, None] * self._precision[SHADOW]
        b[:, :-1] -= (firmness * pulls).reshape(count, -1)
        h[:, -1, -1] += self.haze_spread**-2
        b[:, -1] -= scored.parameters[:, -1] / self.haze_spread**2
        step = np.linalg.solve(h, b[..., None])[..., 0]
        parameters = scored.parameters + scored.stride[:, None] * step
        depth = parameters[:, size : size + 3]
        depth -= np.maximum(depth.mean(axis=1, keepdims=True) - _FAINTEST_SHADOW, 0)

        shares = scored.responsibilities.mean(axis=2)
        label = scored.table[0, :, LABEL].astype(int)
        found = shares @ (label[:, None] == np.arange(self.modes.label_count))
        proportions = scored.proportions * (found + 0.01) / (scored.expected + 0.01)
        can_be_shaded = shares[:, np.isin(label, self.modes.label[self.modes.shaded])].sum(axis=1)
        shadow = shares @ (scored.table[0, :, SHADE] > 0) / (can_be_shaded + 1e-9)
        return Candidates(
            scored.light,
            parameters,
            np.where(scored.shadow > 1e-20, np.clip(shadow, 0.03, 0.9), 0),
            proportions / proportions.sum(axis=1, keepdims=True),
            scored.windows,
            scored.stride,
        )

    def _step_windows(self, scored: Scored, in_g: np.ndarray) -> Candidates:
        """p(g|w) in each window, from the cells that it covers."""
        in_g = self._worth * in_g.reshape(*in_g.shape[:3], *self.sample.shape[1:])
        totals = self._down.T @ in_g @ self._across
        firmness = self.window_spread**-2
        step = (totals[:, :, 0] - firmness * scored.windows) / (totals[:, :, 1] + firmness)
        return replace(scored, windows=(scored.windows + step).astype(np.float32))


def posterior(
    modes: Reflectances, light: Candidates, cells: np.ndarray, priors: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Every cell's (labels, h, w) p(o|colour) and (h, w) expected shade, for (labels, h) priors."""
    height, width = cells.shape[1:]
    gains = np.empty((2, height, width), np.float32)
    for windows, enlarged in zip(light.windows[0], gains, strict=True):
        cv2.resize(windows, (width, height), enlarged)
    table = hypotheses(modes, light.parameters, light.shadow).table[0]
    out = np.empty((len(priors) + 1, height, width), np.float32)
    score_cells(cells, gains, table, np.ascontiguousarray(priors, np.float32), out)
    return out[:-1], out[-1]
