"""Finding that the camera is fixed, and learning each cell's own reflectance."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np
from scipy.ndimage import grey_opening

from bayes_color._native.kernels import kernel
from bayes_color.labels import UNLABELLED
from bayes_color.materials.features import COLOUR, brightness, grid_sample, roughness
from bayes_color.materials.model import SiteMap
from bayes_color.materials.site_map.alignment import drift, pattern, shifted
from bayes_color.materials.site_map.comparison import compare
from bayes_color.materials.training.frames import TrainingFrame
from bayes_color.materials.training.lights import default_lights
from bayes_color.progress import Progress

# Fewer frames cannot outvote a shadow or a car. Of more, some may be lost to fog or night.
_FEWEST_FRAMES = 3
# The frames that must align. One labels.png for all says that the camera is fixed.
_SHARE_OF_ONE_VIEW, _SHARE_OF_A_FIXED_VIEW = 0.8, 0.5
# Traffic, water and cloud may fill this share of a fixed camera's tiles. A tile has stayed if its
# correlation leads by this much, and is plain if its log contrast is under this.
_TILES, _MOST_MOVING, _LEAST_LEAD, _LEAST_DETAIL = (8, 5), 0.3, 0.2, 0.02
# Reflectances within this in log colour are of one surface.
_AGREEMENT = 0.15
# A cell's weight in the map: in sun, whose shading is uneven; under a thing; and where it is bare.
_SUNNY_WEIGHT, _HIDDEN_WEIGHT, _BARE_WEIGHT = 0.4, 0.1, 3.0
# A Gaussian's variance, from its median squared deviation.
_MEDIAN_TO_VARIANCE = 2.2
# Added to the deviations of hidden cells, so that they sort last.
_HIDDEN = 100


def register(frames: Sequence[TrainingFrame]) -> list[TrainingFrame]:
    """If nearly all frames show one view, those frames moved into register; otherwise none."""
    if len(frames) < _FEWEST_FRAMES:
        return []
    patterns = [pattern(brightness(frame.cells)) for frame in frames]
    shape = frames[len(frames) // 2].cells.shape
    trials = (
        [drift(reference, other) for other in patterns]
        for reference in patterns[:: max(1, len(frames) // 4)]
    )
    shifts = max(trials, key=lambda found: sum(shift is not None for shift in found))
    if sum(shift is not None for shift in shifts) < _FEWEST_FRAMES:
        return []
    # The mean of the frames is a better reference than any one, which has its own shadows.
    middle = np.median([shift for shift in shifts if shift is not None], axis=0)
    reference = np.sum(
        [
            shifted(one[None], middle - shift, one.shape)[0]
            for one, shift in zip(patterns, shifts, strict=True)
            if shift is not None
        ],
        axis=0,
    )
    reference /= np.linalg.norm(reference)
    matched = [
        (frame, shift)
        for frame, one in zip(frames, patterns, strict=True)
        if frame.cells.shape == shape and (shift := drift(reference, one)) is not None
    ]
    # One label image for all frames says that the rest are lost to fog or night, not other views.
    is_fixed = all(np.array_equal(frame.labels, frames[0].labels) for frame in frames)
    is_fixed &= bool(frames[0].labels.min() < UNLABELLED)
    share = _SHARE_OF_A_FIXED_VIEW if is_fixed else _SHARE_OF_ONE_VIEW
    if len(matched) < max(_FEWEST_FRAMES, share * len(frames)):
        return []
    if not is_fixed and _moving_share(matched) > _MOST_MOVING:
        return []
    for frame, shift in matched:
        colour = shifted(frame.cells[COLOUR], -shift, shape[1:])
        frame.cells = shifted(frame.cells, -shift, shape[1:], blend=False)
        frame.cells[COLOUR], frame.shift = colour, shift
        if frame.image is not None:
            planes = np.ascontiguousarray(frame.image.transpose(2, 0, 1))
            frame.image = cv2.merge([*shifted(planes, -shift, planes.shape[1:])])
        frame.labels = shifted(frame.labels[None], -shift, shape[1:], blend=False)[0]
        if frame.light_labels is not None:
            frame.light_labels = shifted(frame.light_labels[None], -shift, shape[1:], False)[0]
    return [frame for frame, _ in matched]


def _moving_share(matched: Sequence[tuple[TrainingFrame, np.ndarray]]) -> float:
    """The share of a view's tiles that have detail, but never the same detail.

    A dashcam's frames match by its bonnet and its lane marks. Lines prove nothing, since they also
    match when they slide, so a tile must match better in place than at any small shift.
    """

    def by_tile(plane: np.ndarray) -> np.ndarray:
        return cv2.resize(plane, _TILES, interpolation=cv2.INTER_AREA)

    patterns, contrasts = [], []
    for frame, shift in matched:
        level = brightness(frame.cells)
        own = pattern(level)
        patterns.append(shifted(own[None], -shift, own.shape)[0])
        level = cv2.resize(cv2.blur(level, (2, 2)), own.shape[::-1])
        contrasts.append(by_tile(np.abs(level - cv2.blur(level, (5, 5)))))
    even, odd = np.mean(patterns[::2], axis=0), np.mean(patterns[1::2], axis=0)
    angles = np.linspace(0, 2 * np.pi, 16, endpoint=False)
    slides = np.rint(4 * np.c_[np.sin(angles), np.cos(angles)]).astype(int)
    slid = np.max([by_tile(even * np.roll(odd, slide, (0, 1))) for slide in slides], axis=0)
    lead = (by_tile(even * odd) - slid) / (np.sqrt(by_tile(even**2) * by_tile(odd**2)) + 1e-12)
    return float(np.mean((lead < _LEAST_LEAD) & (np.median(contrasts, axis=0) > _LEAST_DETAIL)))


def learn_site(frames: Sequence[TrainingFrame], progress: Progress) -> SiteMap:
    """The map of registered frames, as yet without materials. Sets each frame's light."""
    means = np.array([grid_sample(frame.cells[COLOUR], 2000).mean(axis=(1, 2)) for frame in frames])
    for frame, mean in zip(frames, means, strict=True):
        frame.light = mean - np.median(means, axis=0)
    evenest = np.argsort(_unevenness(frames))[: max(_FEWEST_FRAMES, len(frames) // 4)]
    site = _consensus([frames[index] for index in evenest])
    lights = default_lights()
    for description in ("Finding shadows", "Mapping the site"):
        site = replace(site, variation=_levelled(site.variation))
        for frame in progress(frames, description):
            found = compare(
                site, np.zeros((2, 3)), lights, frame.cells, np.ones(len(lights.weight))
            )
            frame.set_light(found.light.parameters, found.light.shadow > 0, found.shade)
            frame.changed = found.changed > 0.5
        site = _consensus(frames, site)
    return site


def _uncovered(own: np.ndarray, mapped: np.ndarray, changed: np.ndarray) -> np.ndarray:
    """For each changed cell, whether it is the map that holds a car, and the frame the ground.

    Ground goes on beyond both ends of the change, and a car ends with it on every side. Where a
    border has moved, as when a hedge grows over a path, the map's colour goes on at one side too.
    So does that of a thing at the frame's edge, which is not seen to end.
    """
    index = np.arange(changed.size).reshape(changed.shape)
    goes_on = np.empty((2, 4, changed.sum()), bool)
    for side in range(4):
        cells = np.rot90(index, side)
        steps = np.where(np.rot90(changed, side), 0, np.arange(cells.shape[1]))
        last_unchanged = np.take_along_axis(cells, np.maximum.accumulate(steps, axis=1), axis=1)
        rim = np.rot90(last_unchanged, -side)[changed]
        for colour, out in zip((own, mapped), goes_on, strict=True):
            step = colour[:, changed] - colour.reshape(3, -1)[:, rim]
            out[side] = np.abs(step).max(axis=0) < _AGREEMENT
    in_frame, in_map = goes_on
    return (in_frame[:2] & in_frame[2:]).any(axis=0) & ~in_map.any(axis=0)


def _unevenness(frames: Sequence[TrainingFrame]) -> np.ndarray:
    """Each frame's edges that most frames lack: those of shadows and of transient things."""
    small = np.array(
        [cv2.resize(brightness(f.cells), (80, 60), interpolation=cv2.INTER_AREA) for f in frames]
    )
    edges = np.stack(np.gradient(small, axis=(1, 2)), axis=1)
    return np.abs(edges - np.median(edges, axis=0)).mean(axis=(1, 2, 3))


def _levelled(variation: np.ndarray) -> np.ndarray:
    """Flatten peaks an eighth of the view wide, or a busy bay's variance would hide cars."""
    side = max(min(variation.shape[-2:]) // 8, 1)
    return grey_opening(variation, (1,) * (variation.ndim - 2) + (side, side))


def _consensus(frames: Sequence[TrainingFrame], earlier: SiteMap | None = None) -> SiteMap:
    """The reflectance on which most frames agree, and how much they vary around it."""
    colours = np.array([frame.reflectance() for frame in frames])
    weights = np.array(
        [(1 if f.depth is None else _SUNNY_WEIGHT) * (1 - 0.8 * f.shade) for f in frames],
        np.float32,
    )
    if earlier is not None:
        for frame, own, weight in zip(frames, colours, weights, strict=True):
            is_bare = _uncovered(own, earlier.colour, frame.changed)
            weight[frame.changed] *= np.where(is_bare, _BARE_WEIGHT, _HIDDEN_WEIGHT)
    colour = _most_agreed(colours.reshape(len(frames), 3, -1), weights.reshape(len(frames), -1))
    colour = colour.reshape(colours.shape[1:])
    deviations = np.empty_like(colours)
    for frame, own, out in zip(frames, colours, deviations, strict=True):
        own -= colour
        level = brightness(own)
        out[0], out[1] = level**2, np.square(own - level).sum(axis=0) / 2
        out[2] = roughness(brightness(frame.cells) - brightness(colour))
        out[:, frame.changed] += _HIDDEN
    is_sunny = np.array([frame.depth is not None for frame in frames])
    groups = (own if own.sum() >= _FEWEST_FRAMES else slice(None) for own in (~is_sunny, is_sunny))
    variation = np.array([_variation(deviations[group]) for group in groups])
    nothing = np.zeros_like(colour[0])
    return SiteMap(colour, variation, materials=nothing[None], hidden=nothing)


def _variation(deviations: np.ndarray) -> np.ndarray:
    """(3, h, w) medians over the frames in which each cell was not hidden."""
    ordered = np.sort(deviations, axis=0)
    seen = (ordered[:, 2] < _HIDDEN / 2).sum(axis=0)
    variation = np.take_along_axis(ordered, seen[None, None] // 2, axis=0)[0]
    variation[:, seen == 0] -= _HIDDEN
    variation[:2] = _MEDIAN_TO_VARIANCE * np.maximum(variation[:2], 0)
    variation = np.array([cv2.blur(plane, (3, 3)) for plane in variation])
    is_busy = cv2.dilate((seen < 2).view(np.uint8), np.ones((5, 5), np.uint8))
    return np.where(is_busy, _levelled(variation), variation)


@kernel
def _most_agreed(colours: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The densest mode of each cell's (frames, 3, cells) colours.

    Unlike a median, it finds the ground under cars that are there more often than not, as long as
    they differ from each other.
    """
    count, _, size = colours.shape
    best, out = np.zeros(size, np.float32), np.zeros((3, size), np.float32)
    block, tightness = 512, np.float32(1 / (3 * _AGREEMENT**2))
    for start in range(0, size, block):
        length = min(block, size - start)
        for guess in range(count):
            sums, own = np.zeros((4, length), np.float32), colours[guess]
            r, g, b = own[0, start:], own[1, start:], own[2, start:]
            for frame in range(count):
                other, weight = colours[frame], weights[frame, start:]
                r2, g2, b2 = other[0, start:], other[1, start:], other[2, start:]
                for i in range(length):
                    d0, d1, d2 = r2[i] - r[i], g2[i] - g[i], b2[i] - b[i]
                    hue = (d0 - d1) * (d0 - d1) + (d2 - d1) * (d2 - d1)
                    far = np.float32(1) + tightness * (d0 * d0 + d1 * d1 + d2 * d2 + hue)
                    vote = weight[i] / (far * far)
                    sums[0, i] += vote * r2[i]
                    sums[1, i] += vote * g2[i]
                    sums[2, i] += vote * b2[i]
                    sums[3, i] += vote
            for i in range(length):
                if sums[3, i] > best[start + i]:
                    best[start + i] = sums[3, i]
                    for channel in range(3):
                        out[channel, start + i] = sums[channel, i] / sums[3, i]
    return out
