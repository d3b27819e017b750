"""The database as arrays, for one environment: every patch's colour under every light."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayes_color.appearance.normalisation import FLARE
from bayes_color.errors import InputError
from bayes_color.objects.colour.background import OBJECT, model_background
from bayes_color.objects.colour.chroma import centred, channel_weights
from bayes_color.objects.database import MAX_PIECES, ObjectDatabase, Patch, check_known
from bayes_color.objects.illumination.prediction import (
    DAYLIGHT_AXIS,
    light_gains,
    predict_colours,
    taught_colours,
)

# The mixtures that are tried grow with the square of this.
_MOST_LIGHTS = 8
# Most of a patch's departure from channel gains is in its vertices. This share is not.
_NOISE_SHARE, _LEAST_NOISE = 0.2, 0.012
# A region's mean brightness varies by this share of its pixels' deviation.
_SHADING_SHARE = 0.2
# How often a patch of an object in view is hidden, and how often a further piece of it is.
_HIDDEN, _PIECE_HIDDEN = 0.01, 0.3
# How far a patch departs from plain channel gains, where the database cannot show it.
_USUAL_DEPARTURE = 0.05
# A frame's light strays from the mixtures by this deviation, and by this share of their range.
_STRAY_GAIN, _STRAY_RANGE = 0.06, 0.15


@dataclass(frozen=True, eq=False)
class Palette:
    """A row for each piece of a patch. An object's rows are together; the background's come last.

    Attributes:
        lights: The names of the lights.
        gains: (lights, 3) log RGB of each, at equal brightness.
        colours: (rows, lights, 3) linear RGB.
        albedo: (rows, 3) log RGB under the mean light.
        labels: Each row's object id; 0 for the background.
        kinds: See `background`.
        siblings: (rows, 2) the first row of the same object, and the one after its last.
        priors: The probability of the row's object, or of the row, within its kind. It is 0 for
            a further piece of a patch, which is found only from the first.
        shares: How much of its object the row covers.
        hidden: The probability that the patch is not seen when its object is.
        variances: (rows, 2) of each log channel and of log brightness, beyond the frame's own.
        noise: (rows, 2, 2) covariance of a pixel's r and g.
        departure: The deviation of patches from plain channel gains, in log colour.
    """

    lights: tuple[str, ...]
    gains: np.ndarray
    colours: np.ndarray
    albedo: np.ndarray
    labels: np.ndarray
    kinds: np.ndarray
    siblings: np.ndarray
    priors: np.ndarray
    shares: np.ndarray
    hidden: np.ndarray
    variances: np.ndarray
    noise: np.ndarray
    departure: float

    @property
    def colour_noise(self) -> float:
        """The deviation expected of a region's log channel about its prediction."""
        return max(_NOISE_SHARE * self.departure, _LEAST_NOISE)

    @cached_property
    def light_range(self) -> np.ndarray:
        """The 3x3 covariance of the lights' log colours."""
        gains = centred(self.gains - self.gains.mean(axis=0))
        return gains.T @ gains / len(gains)

    @cached_property
    def light_axes(self) -> np.ndarray:
        """Two directions in log colour: that in which the lights differ most, and that across."""
        red_to_blue = np.outer((1, 0, -1), (1, 0, -1))
        # The constant makes brightness the last of the three axes.
        return np.linalg.eigh(self.light_range + 1e-3 * red_to_blue + 100)[1].T[[1, 0]]

    @property
    def stray_light(self) -> np.ndarray:
        """The 3x3 covariance of a frame's log gains about the nearest mixture of the lights."""
        return (_STRAY_GAIN**2 + self.departure**2) * np.eye(3) + _STRAY_RANGE * self.light_range

    @cached_property
    def axes(self) -> np.ndarray:
        """(3, 3) turns log RGB into brightness and the two `light_axes`."""
        return np.vstack([np.full(3, 1 / 3), self.light_axes])

    def coordinates(self, colours: np.ndarray) -> np.ndarray:
        """Linear (..., 3) colours along the `axes`, in which their errors are independent."""
        flare = FLARE * colours.sum(axis=-1, keepdims=True) / 3
        return np.log(colours + flare + 1e-20) @ self.axes.T

    @cached_property
    def object_rows(self) -> int:
        """How many rows are patches of objects."""
        return int(np.count_nonzero(self.labels))


def build_palette(
    database: ObjectDatabase, objects: Sequence[str] = (), illuminants: Sequence[str] = ()
) -> Palette:
    """The palette of the objects and lights that may occur; of all, where none are named."""
    check_known(objects, database.names, "object")
    check_known(illuminants, database.illuminants, "illuminant")
    patches = [patch for known in database.objects for patch in known.patches]
    labels = np.repeat(np.arange(len(database.names)), [len(k.patches) for k in database.objects])
    labels += 1
    wanted = np.array([not objects or database.names[k - 1] in objects for k in labels], bool)
    if not wanted.any():
        raise InputError("none of the objects to look for has been taught: run `acquire`")

    lights = database.illuminants
    gains = np.array(list(light_gains(database).values()))
    taught = taught_colours(patches, lights)
    seen = ~np.isnan(taught[..., 0])
    departure = _departure(taught, gains)
    shots = np.array([seen[labels == label].any(axis=0).sum() for label in labels])
    colours, shot_variance = _level_shots(predict_colours(taught, gains), gains, labels)
    around = predict_colours(taught_colours(database.background, lights), gains)
    albedo = (colours - gains).mean(axis=1)
    others = model_background(database.background, (around - gains).mean(axis=1), albedo)
    kinds, other_albedo, other_priors, other_variances = zip(*others, strict=True)

    hidden = 1 - (1 - _HIDDEN) * seen.sum(axis=1) / shots
    shading = np.array([patch.shading for patch in patches])
    untaught = 0.5 * (1 - seen.mean(axis=1)) * departure**2
    # A log channel varies four times as far as r or g, and a region half as far as a pixel.
    own = np.array([4 * patch.noise[0] * patch.noise[1] for patch in patches])
    variances = np.stack([untaught + own, (_SHADING_SHARE * shading) ** 2 + shot_variance], axis=1)
    room = MAX_PIECES // np.bincount(labels)[labels]
    pieces = np.minimum([patch.pieces for patch in patches], room)
    rows = np.repeat(np.arange(len(patches)), pieces * wanted)
    is_first, labels = np.diff(rows, prepend=-1) > 0, labels[rows]
    siblings = np.stack([np.searchsorted(labels, labels, side) for side in ("left", "right")], 1)

    level = gains.mean(axis=1, keepdims=True)
    colours = np.concatenate([colours[rows], np.array(other_albedo)[:, None] + gains]) - level
    lights, gains, colours = _choose_lights(lights, gains - level, colours, illuminants)

    def with_background(values: np.ndarray, fill: float) -> np.ndarray:
        return np.concatenate([values, np.full((len(others), *values.shape[1:]), fill)])

    return Palette(
        lights=lights,
        gains=np.ascontiguousarray(gains),
        colours=np.ascontiguousarray(np.exp(colours)),
        albedo=np.concatenate([albedo[rows], other_albedo]),
        labels=with_background(labels, 0),
        kinds=np.array([OBJECT] * len(rows) + [*kinds]),
        siblings=with_background(siblings, 0),
        priors=np.concatenate([is_first * (1 - hidden[rows]) / len({*labels}), other_priors]),
        shares=with_background((np.array([patch.share for patch in patches]) / pieces)[rows], 1),
        hidden=with_background(np.maximum(hidden[rows], _PIECE_HIDDEN * ~is_first), 1),
        variances=np.concatenate([variances[rows], other_variances]),
        noise=with_background(np.array([_noise(patch) for patch in patches])[rows], 0),
        departure=departure,
    )


def _noise(patch: Patch) -> np.ndarray:
    red, green, correlation = patch.noise
    return np.outer((red, green), (red, green)) * [[1, correlation], [correlation, 1]]


def _departure(taught: np.ndarray, gains: np.ndarray) -> float:
    """The spread of the taught colours about patch + light, in each log channel."""
    misfit = taught - gains
    misfit = np.nan_to_num(centred(misfit - np.nanmean(misfit, axis=1, keepdims=True)))
    freedom = 2 * ((~np.isnan(taught[..., 0])).sum() - len(taught) - len(gains) + 1)
    squares = (np.nan_to_num(channel_weights(taught)) * misfit**2).sum()
    return float(np.sqrt((squares + 8 * _USUAL_DEPARTURE**2) / (max(freedom, 0) + 8)))


def _level_shots(
    colours: np.ndarray, gains: np.ndarray, labels: np.ndarray
) -> tuple[np.ndarray, float]:
    """Remove the brightness that an object's pose gave it in each shot; also give its variance."""
    misfit = colours - gains
    weights = channel_weights(colours)
    misfit = (weights * (misfit - misfit.mean(axis=1, keepdims=True))).sum(-1) / weights.sum(-1)
    shots = np.array([misfit[labels == label].mean(axis=0) for label in labels])
    return colours - shots[..., None], float(shots.var() / len(gains))


def _choose_lights(
    lights: tuple[str, ...], gains: np.ndarray, colours: np.ndarray, wanted: Sequence[str]
) -> tuple[tuple[str, ...], np.ndarray, np.ndarray]:
    """The lights that may occur, thinned if they are many, and with daylight if they are alike."""
    chosen = [index for index, light in enumerate(lights) if not wanted or light in wanted]
    while len(chosen) > _MOST_LIGHTS:
        # Of the closest two, drop the one nearer the middle, so that the polygons keep their size.
        distances = np.linalg.norm(gains[chosen][:, None] - gains[chosen], axis=-1)
        np.fill_diagonal(distances, np.inf)
        pair = np.unravel_index(distances.argmin(), distances.shape)
        del chosen[min(pair, key=lambda index: np.linalg.norm(gains[chosen[index]]))]
    names, gains, colours = [lights[i] for i in chosen], gains[chosen], colours[:, chosen]
    axis = centred(DAYLIGHT_AXIS)
    warmth = gains @ axis / (axis @ axis)
    if not wanted and np.ptp(warmth) < 1:
        for name, source, sign in (("warmer", warmth.argmax(), 1), ("cooler", warmth.argmin(), -1)):
            shift = sign * (1.5 - np.ptp(warmth)) * axis
            names.append(f"{name} daylight")
            gains = np.vstack([gains, gains[source] + shift])
            colours = np.concatenate([colours, colours[:, source, None] + shift], axis=1)
    return tuple(names), gains, colours
