"""The database as arrays, for one environment: every patch's colour under every light."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage

from bayes_color.errors import InputError
from bayes_color.objects.chroma import centred, channel_weights
from bayes_color.objects.database import ObjectDatabase, Patch, check_known
from bayes_color.objects.prediction import (
    DAYLIGHT_AXIS,
    light_gains,
    predict_colours,
    taught_colours,
)

OBJECT, BACKDROP, DULL, VIVID = range(4)
"""What a row stands for: a patch of an object or of the taught background, or unknown things."""
KINDS = 4

_MOST_LIGHTS = 8
_MOST_BACKDROPS = 8
_SAME_BACKDROP = 0.15
# Deviations of each log channel, and of log brightness, among unknown things.
_DULL_SPREAD, _VIVID_SPREAD, _UNKNOWN_BRIGHTNESS = 0.15, 0.6, 0.8
# How often a patch of an object in view is hidden.
_HIDDEN = 0.04
# How far a patch departs from plain channel gains, where the database cannot show it.
_USUAL_DEPARTURE = 0.05


@dataclass(frozen=True, eq=False)
class Palette:
    """One row for each patch. An object's rows are together, and the background's come last.

    Attributes:
        lights: The names of the lights.
        gains: (lights, 3) log RGB of each, at equal brightness.
        colours: (rows, lights, 3) linear RGB.
        albedo: (rows, 3) log RGB under the mean light.
        labels: Each row's object id; 0 for the background.
        kinds: `OBJECT`, `BACKDROP`, `DULL` or `VIVID`.
        siblings: (rows, 2) the first row of the same object, and the one after its last.
        priors: The probability of the row's object, or of the row, within its kind.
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
    pieces: np.ndarray
    hidden: np.ndarray
    variances: np.ndarray
    noise: np.ndarray
    departure: float

    @property
    def colour_noise(self) -> float:
        """The deviation expected of a region's log channel about its prediction."""
        return max(0.6 * self.departure, 0.02)

    @property
    def light_range(self) -> np.ndarray:
        """The 3x3 covariance of the lights' log colours."""
        gains = centred(self.gains - self.gains.mean(axis=0))
        return gains.T @ gains / len(gains)

    @property
    def stray_light(self) -> np.ndarray:
        """The 3x3 covariance of a frame's log gains about the nearest mixture of the lights."""
        return (0.06**2 + 1.0 * self.departure**2) * np.eye(3) + 0.15 * self.light_range

    @property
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
    taught = _without_glare(taught, gains)
    departure = _departure(taught, gains)
    shots = np.array([seen[labels == label].any(axis=0).sum() for label in labels])
    colours, shot_variance = _level_shots(predict_colours(taught, gains, taught), gains, labels)
    around = predict_colours(taught_colours(database.background, lights), gains, taught)
    albedo = (colours - gains).mean(axis=1)
    other_albedo, other_priors, other_variances, other_kinds = _background(
        database.background, (around - gains).mean(axis=1), albedo
    )

    level = gains.mean(axis=1, keepdims=True)
    colours = np.concatenate([colours[wanted], other_albedo[:, None] + gains]) - level
    lights, gains, colours = _choose_lights(lights, gains - level, colours, illuminants)
    patches = [patch for patch, keep in zip(patches, wanted, strict=True) if keep]
    labels, others = labels[wanted], len(other_albedo)
    untaught = 1 - seen[wanted].mean(axis=1)
    shading = np.array([patch.shading for patch in patches])
    variances = np.stack([0.5 * untaught * departure**2, 0.25 * shading**2 + shot_variance], 1)
    siblings = np.stack([np.searchsorted(labels, labels, side) for side in ("left", "right")], 1)
    hidden = 1 - (1 - 0.04) * (seen.sum(axis=1) / shots)[wanted]
    other_rows = len(labels) + np.arange(others)

    def with_background(values: Sequence[float] | np.ndarray, fill: float) -> np.ndarray:
        return np.concatenate([values, np.full(others, fill)])

    return Palette(
        lights=lights,
        gains=np.ascontiguousarray(gains),
        colours=np.ascontiguousarray(np.exp(colours)),
        albedo=np.concatenate([albedo[wanted], other_albedo]),
        labels=with_background(labels, 0),
        kinds=np.array([OBJECT] * len(labels) + other_kinds),
        siblings=np.concatenate([siblings, other_rows[:, None] + (0, 1)]),
        priors=np.concatenate([(1 - hidden) / len(set(labels)), other_priors]),
        shares=with_background([patch.share for patch in patches], 1),
        pieces=with_background([patch.pieces for patch in patches], 1),
        hidden=with_background(hidden, 1),
        variances=np.concatenate([variances, other_variances]),
        noise=np.array([_noise(patch) for patch in patches] + [np.zeros((2, 2))] * others),
        departure=departure,
    )


def _noise(patch: Patch) -> np.ndarray:
    red, green, correlation = patch.noise
    return np.outer((red, green), (red, green)) * [[1, correlation], [correlation, 1]]


def _without_glare(taught: np.ndarray, gains: np.ndarray) -> np.ndarray:
    """Forget a patch's colour under one light if it is far from what all its others imply."""
    misfit = taught - gains
    misfit = centred(misfit - np.nanmedian(misfit, axis=1, keepdims=True))
    sizes = np.sqrt((channel_weights(taught) * misfit**2).sum(axis=-1))
    sizes[(~np.isnan(sizes)).sum(axis=1) < 4] = np.nan
    usual = np.ma.median(np.ma.masked_invalid(sizes), axis=0).filled(0)
    excess = np.nan_to_num(sizes / np.maximum(4.0 * usual, 0.2))
    spoiled = (excess > 1) & (excess == excess.max(axis=1, keepdims=True))
    return np.where(spoiled[..., None], np.nan, taught)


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
    """Remove what an object's pose did to its brightness in each shot; give the doubt left."""
    misfit = colours - gains
    weights = channel_weights(colours)
    misfit = (weights * (misfit - misfit.mean(axis=1, keepdims=True))).sum(-1) / weights.sum(-1)
    shots = np.array([misfit[labels == label].mean(axis=0) for label in labels])
    return colours - shots[..., None], float(shots.var() / len(gains))


def _background(
    patches: Sequence[Patch], albedo: np.ndarray, objects: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Albedos, priors and variances: of the taught background, then of dull and vivid things."""
    weights = np.array([patch.share for patch in patches])
    groups = np.zeros(len(patches))
    if len(patches) > 1:
        groups = fcluster(linkage(centred(albedo), "average"), _SAME_BACKDROP, "distance")
    ranked = sorted(set(groups), key=lambda group: -weights[groups == group].sum())
    rows = []
    for group in ranked[:_MOST_BACKDROPS]:
        members = np.flatnonzero(groups == group)
        centre = np.average(albedo[members], 0, weights[members])
        misfit = albedo[members] - centre
        # A deviation of r or g is about a quarter of that of a log channel.
        own = [(16 * np.prod(patches[m].noise[:2]), patches[m].shading ** 2) for m in members]
        between = 0.5 * np.square(centred(misfit)).sum(axis=1).mean(), misfit.mean(axis=1).var()
        variances = np.mean(own, axis=0) * (0.25, 1) + between + (0, 0.3**2)
        rows.append((centre, weights[members].sum(), variances))
    total = sum(weight for _, weight, _ in rows)
    rows = [(centre, weight / total, variances) for centre, weight, variances in rows]

    # Grey lies near the camera's white and the mean of many objects, and most backdrops are grey.
    level = objects.mean()
    centre = centred(objects).sum(axis=0) / (len(objects) + 10)
    backdrops = centred(np.array([centre, *(row[0] for row in rows)]))
    nearness = np.exp(-0.5 * np.square(backdrops - centre).sum(axis=1) / 0.4**2)
    grey = np.average(backdrops, 0, nearness * [0.1, *(row[1] for row in rows)])
    rows.append((grey + level, 1.0, np.square([0.15, _UNKNOWN_BRIGHTNESS])))
    kinds = [BACKDROP] * (len(rows) - 1) + [DULL]
    familiar = len(objects) / (len(objects) + 20.0)
    groups = fcluster(linkage(objects, "ward"), 7, "maxclust") if len(objects) > 1 else np.ones(1)
    for group in set(groups):
        members = objects[groups == group]
        misfit = members - members.mean(axis=0)
        between = 0.5 * np.square(centred(misfit)).sum(axis=1).mean(), misfit.mean(axis=1).var()
        rows.append(
            (
                members.mean(axis=0),
                familiar * len(members) / len(objects),
                np.maximum(between, np.square([0.25, 0.4])),
            )
        )
    rows.append((grey + level, 1 - familiar, np.square([_VIVID_SPREAD, _UNKNOWN_BRIGHTNESS])))
    albedos, priors, variances = (np.array(column) for column in zip(*rows, strict=True))
    return albedos, priors, variances, kinds + [VIVID] * (len(rows) - len(kinds))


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
