"""Fitting the inverse response, and the exposure ratios with it, to matched levels.

After Mitsunaga and Nayar, and Tsin, Ramesh and Kanade: g(high) = ratio * g(low). The unknowns are
the logarithm of g's slope at some knots, which keeps g rising; black; and an error in each stated
ratio. Any power of g fits as well with the same power of the ratios, so the stated ratios must
settle that: their prior has heavy tails, and the majority that agree with each other win.
"""

from collections.abc import Sequence

import numpy as np

from bayes_color.hdr.calibration.matches import Matches
from bayes_color.hdr.camera_model import LEVELS, CameraModel

# Enough knots for a toe and a knee, held together by a prior on their bends.
_KNOTS, _SMOOTHNESS = 40, 5.0
_GRID = np.linspace(0, 255, 4 * 255 + 1)


def fit_response(
    matches: Matches, stated: Sequence[np.ndarray], camera: CameraModel
) -> tuple[np.ndarray, list[np.ndarray], float]:
    """Fit the brackets' matches, given their stated exposures and a rough model of the camera.

    Returns:
        The response at `LEVELS`, to an arbitrary scale; each bracket's exposures as the pixels
        show them; and the typical distance of a match from the fit, in levels.
    """
    problem = _Problem(matches, np.log(np.concatenate(stated)), camera)
    unknowns = problem.first_guess()
    # Held stiff from the start, the curve would take its own misfit for noise and stay put.
    for stiffness in (0.1, 0.1, 0.2, 0.4, 1, 1, 1, 1):
        unknowns = problem.improve(unknowns, stiffness)
    log_slopes, black, step_errors = np.split(unknowns, [_KNOTS, _KNOTS + 1])
    response = np.interp(LEVELS, _GRID, problem.curve(log_slopes)[0]) - black
    factors = np.exp(np.concatenate([[0], np.cumsum(step_errors)]))
    starts = np.cumsum([len(exposures) for exposures in stated])[:-1]
    shown = [e * f / f[0] for e, f in zip(stated, np.split(factors, starts), strict=True)]
    return response, shown, float(np.median(np.abs(problem.distances(unknowns)[0])))


class _Problem:
    """Robust, damped Gauss-Newton on the matches' distances from the fitted curves."""

    def __init__(self, matches: Matches, log_exposures: np.ndarray, camera: CameraModel) -> None:
        self.matches, clip_level = matches, camera.clip_level
        self.dark = min(matches.low.min(), 16.0)
        # Close together at both ends, for the toe and the shoulder.
        spacing = np.sin(np.linspace(0, np.pi / 2, _KNOTS)) ** 2
        self.knots = self.dark + (clip_level - self.dark) * spacing
        self.on_grid, self.at_low, self.at_high = map(
            self._hats, ((_GRID[1:] + _GRID[:-1]) / 2, matches.low, matches.high)
        )
        steps = np.arange(len(log_exposures) - 1)
        self.spans = (matches.shorter[:, None] <= steps) & (steps < matches.longer[:, None])
        self.stated = log_exposures[matches.longer] - log_exposures[matches.shorter]
        self.stated_steps = np.diff(log_exposures)
        self.is_rise = self.stated_steps > 0.05
        # A power law is a straight line against this, and costs nothing.
        self.log_knots = np.log(self.knots - self.dark + 4)
        widths = np.diff(self.log_knots)[:, None]
        bends = np.diff(np.diff(np.eye(_KNOTS), axis=0) / widths, axis=0)
        # A shoulder bends ever faster towards the clip level.
        freedom = 1 + (self.knots[1:-1, None] / (clip_level + 10 - self.knots[1:-1, None])) ** 2
        # Noise hides the finer shape of the toe, where a bend would be fitted to its side effects.
        blur = camera.noise_in_levels(self.dark + np.arange(4.0, 32, 4)).mean()
        freedom /= 1 + 2.5 * blur * np.exp((self.dark - self.knots[1:-1, None]) / (4 * blur))
        self.bends = _SMOOTHNESS * bends / np.sqrt((widths[1:] + widths[:-1]) / 2) / freedom

    def _hats(self, levels: np.ndarray) -> np.ndarray:
        return np.array([np.interp(levels, self.knots, row) for row in np.eye(_KNOTS)]).T

    def first_guess(self) -> np.ndarray:
        """The starting point: the power law that fits most steps, and each step's residual."""
        low, high = self.matches.low - self.dark + 4, self.matches.high - self.dark + 4
        rises = np.full(len(self.stated_steps), np.nan)
        for step in range(len(rises)):
            own = self.spans[:, step] & (self.spans.sum(axis=1) == 1)
            if own.any():
                rises[step] = np.log(high[own].sum() / low[own].sum())
        telling = self.is_rise & (rises > 0.01)
        powers = self.stated_steps[telling] / rises[telling]
        power = np.clip(np.median(powers), 0.7, 4) if telling.any() else 2.2
        errors = np.nan_to_num(power * rises - self.stated_steps)
        errors[np.abs(errors) < 0.4 * np.abs(self.stated_steps)] = 0
        log_slopes = (power - 1) * (self.log_knots - self.log_knots.mean())
        black = np.interp(self.dark, _GRID, self.curve(log_slopes)[0])
        return np.concatenate([log_slopes, [black], errors])

    def curve(self, log_slopes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The curve on the grid, from 0 at level 0, and its derivatives by the log slopes."""
        rises = np.exp(self.on_grid @ log_slopes) * _GRID[1]
        derivatives = np.cumsum(self.on_grid * rises[:, None], axis=0)
        return np.append(0, np.cumsum(rises)), np.vstack([np.zeros(_KNOTS), derivatives])

    def distances(self, unknowns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each match's distance from its curve, in levels, and the Jacobian."""
        log_slopes, black, step_errors = np.split(unknowns, [_KNOTS, _KNOTS + 1])
        curve = np.column_stack(self.curve(log_slopes))
        low, high = _rows_at(curve, self.matches.low), _rows_at(curve, self.matches.high)
        ratio = np.exp(self.stated + self.spans @ step_errors)
        low_slope = ratio * np.exp(self.at_low @ log_slopes)
        across = np.hypot(low_slope, np.exp(self.at_high @ log_slopes))
        distance = (high[:, 0] - black - ratio * (low[:, 0] - black)) / across
        low_share = (low_slope / across) ** 2
        by_slopes = (high[:, 1:] - ratio[:, None] * low[:, 1:]) / across[:, None]
        by_slopes -= distance[:, None] * (
            low_share[:, None] * self.at_low + (1 - low_share[:, None]) * self.at_high
        )
        by_ratio = -ratio * (low[:, 0] - black) / across - distance * low_share
        jacobian = [by_slopes, (ratio - 1) / across, self.spans * by_ratio[:, None]]
        return distance, np.column_stack(jacobian)

    def improve(self, unknowns: np.ndarray, stiffness: float) -> np.ndarray:
        """Weigh the matches and the stated ratios by how well they fit now, and fit again."""
        distance, jacobian = self.distances(unknowns)
        standard = distance / self.matches.error
        scale = max(1.48 * np.median(np.abs(standard)), 0.5)
        weights = 1 / (self.matches.error * scale * np.sqrt(1 + (standard / scale / 2.5) ** 2))
        prior, prior_mean = self._prior(unknowns, stiffness)

        def cost(distance: np.ndarray, unknowns: np.ndarray) -> float:
            return np.sum((weights * distance) ** 2) + np.sum((prior @ unknowns - prior_mean) ** 2)

        for _ in range(2):
            rows = np.vstack([jacobian * weights[:, None], prior])
            misfit = np.concatenate([distance * weights, prior @ unknowns - prior_mean])
            step = np.linalg.solve(rows.T @ rows, -rows.T @ misfit)
            step /= max(1, np.abs(step[:_KNOTS]).max(), np.abs(step[_KNOTS + 1 :]).max())
            for length in (1, 0.3, 0.1):
                trial = unknowns + length * step
                trial_distance, trial_jacobian = self.distances(trial)
                if cost(trial_distance, trial) < cost(distance, unknowns):
                    unknowns, distance, jacobian = trial, trial_distance, trial_jacobian
                    break
        return unknowns

    def _prior(self, unknowns: np.ndarray, stiffness: float) -> tuple[np.ndarray, np.ndarray]:
        """Rows and targets: a smooth curve of fixed scale, black near the darkest, true ratios."""
        log_slopes, _, step_errors = np.split(unknowns, [_KNOTS, _KNOTS + 1])
        trusted = self._trusted_steps(step_errors)
        typical = max(1.5 * np.median(np.abs(step_errors[trusted])), 0.001)
        bends = len(self.bends)
        rows = np.zeros((bends + 3 + len(step_errors), len(unknowns)))
        targets = np.zeros(len(rows))
        # Real curves have a few sharp corners, such as the end of the toe and a knee.
        corners = np.sqrt(1 + (self.bends @ log_slopes) ** 2)
        rows[:bends, :_KNOTS] = stiffness * self.bends / np.sqrt(corners)[:, None]
        rows[bends, :_KNOTS] = 1
        rows[bends + 1, _KNOTS] = 1 / (8 * np.exp(log_slopes[0]))
        targets[bends + 1] = min(self.dark, 8) / 8
        rows[bends + 2, _KNOTS + 1 :] = 1e4 * self._trend_weights(trusted)
        rows[bends + 3 :, _KNOTS + 1 :] = np.diag(1 / np.hypot(min(typical, 0.03), step_errors))
        return rows, targets

    def _trend_weights(self, trusted: np.ndarray) -> np.ndarray:
        """Weights under which the steps' errors sum to the least-squares trend of the frames'.

        Each frame has an error of its own. A plain sum would rest on the first and last alone.
        """
        weights = np.zeros(len(trusted))
        for run in np.split(np.arange(len(trusted)), np.flatnonzero(np.diff(trusted)) + 1):
            logs = np.append(0, np.cumsum(self.stated_steps[run]))
            weights[run] = trusted[run] * np.cumsum(logs.mean() - logs)[:-1]
        return weights / max(weights.max(), 1e-9)

    def _trusted_steps(self, step_errors: np.ndarray) -> np.ndarray:
        """The largest group of steps that are the same multiple of what was stated."""
        telling = self.spans.any(axis=0) & self.is_rise
        multiples = 1 + step_errors / np.where(telling, self.stated_steps, 1)
        # Frames that came out equally bright agree with each other, but on nothing.
        rising = telling & (multiples > 0.25)
        if not rising.any():
            return telling
        # Row i: how wrong each step would be if step i were right.
        errors = (multiples / multiples[rising, None] - 1) * self.stated_steps
        agree = rising & (np.abs(errors) < np.maximum(0.2, 0.1 * self.stated_steps))
        return agree[(agree.sum(axis=1) - 0.1 * np.abs(multiples[rising] - 1)).argmax()]


def _rows_at(table: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """Interpolate between the rows of a table on the grid."""
    position = levels / _GRID[1]
    row = np.minimum(position.astype(int), len(_GRID) - 2)
    return table[row] + (position - row)[:, None] * (table[row + 1] - table[row])
