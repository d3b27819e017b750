"""A first look at a frame: its regions of one paint, and which of them are neighbours."""

from dataclasses import dataclass

import cv2
import numpy as np

from bayes_color.kernels import kernel
from bayes_color.objects import fragments as frag
from bayes_color.objects.blocks import Blocks
from bayes_color.objects.chroma import log_colour
from bayes_color.objects.merging import Looks, fullness

_CLIPPED_DEVIATION = 0.15
# Beyond this many blocks, more of them do not make a region's colour any surer.
_INDEPENDENT_BLOCKS = 25
# How far in root chromaticity a block twice as bright as its region may lie, and still count.
_GLARE_DISTANCE = 0.01
_AROUND = np.linspace(0, 2 * np.pi, 16, endpoint=False)
_ALIKE_COLOUR, _ALIKE_BRIGHTNESS = 0.06, 2.5


@dataclass(frozen=True, eq=False)
class Survey:
    """The regions of a frame.

    Attributes:
        regions: (rows, columns) each block's region; -1 for none.
        sizes: In blocks.
        places: (regions, 2) x and y, from -1 to 1 across the frame.
        colours: (regions, 3) log RGB, without highlights.
        noise: (regions, 3) the variance of those, from the sensor and from clipping.
        fullness: See `merging.fullness`.
        cropped: The length of the frame's edge that it touches, in its own widths.
        camouflage: The share of its surroundings that look like it.
        owners, neighbours: The two regions of each link, sorted. A contact is a link each way.
        starts: Where each region's links begin, and where the last one's end.
        crossings: (links, 4) see `find_contacts`.
        differences: For each link, see `Looks.differences`.
    """

    regions: np.ndarray
    sizes: np.ndarray
    places: np.ndarray
    colours: np.ndarray
    noise: np.ndarray
    fullness: np.ndarray
    cropped: np.ndarray
    camouflage: np.ndarray
    owners: np.ndarray
    neighbours: np.ndarray
    starts: np.ndarray
    crossings: np.ndarray
    differences: np.ndarray


def survey_blocks(blocks: Blocks, light_axes: np.ndarray) -> Survey | None:
    """Group the blocks whose colours can be trusted into regions. None if there are none."""
    fragments, sums = frag.find_fragments(blocks)
    if not len(sums):
        return None
    sizes = sums[:, frag.COUNT].copy()
    pairs, crossings = frag.find_contacts(blocks, fragments, sizes)
    groups = Looks(*_colours(sums), sizes, light_axes).group(pairs, crossings, sums, fragments.size)
    regions = np.append(groups, -1).take(fragments)
    sums = _add_rows(groups, sums)
    count, sizes = len(sums), sums[:, frag.COUNT].copy()

    paint = sums[:, frag.TOTAL : frag.CHROMA + 3]
    body = np.zeros((count, 5))
    centres = np.c_[np.sqrt(paint[:, 1:] / sizes[:, None]), paint[:, 0] / sizes]
    _sum_without_glare(regions.reshape(-1), blocks.features.reshape(-1, 5), centres, body)
    paint[:] = body[:, 1:] * (sizes / body[:, 0])[:, None]
    colours, noise = _colours(sums)

    pairs = groups[pairs]
    apart = pairs[:, 0] != pairs[:, 1]
    keys = np.concatenate([pairs[apart] @ (count, 1), pairs[apart] @ (1, count)])
    keys, links = np.unique(keys, return_inverse=True)
    crossings = _add_rows(links, np.tile(crossings[apart], (2, 1)))
    owners, neighbours = np.divmod(keys, count)
    looks = Looks(colours, noise, sizes, light_axes)
    return Survey(
        regions=regions,
        sizes=sizes,
        places=(2 * sums[:, frag.X : frag.Y + 1] / sizes[:, None] + 1) / regions.shape[::-1] - 1,
        colours=colours,
        noise=noise,
        fullness=fullness(sums.T),
        cropped=sums[:, frag.BORDER] / np.sqrt(sizes),
        camouflage=_camouflage(blocks, sums, centres),
        owners=owners,
        neighbours=neighbours,
        starts=np.searchsorted(owners, np.arange(count + 1)),
        crossings=crossings,
        differences=looks.differences(np.stack([owners, neighbours], axis=1), crossings),
    )


def _camouflage(blocks: Blocks, sums: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """Compare each region's mean features with the blocks on an ellipse around it."""
    height, width, _ = blocks.features.shape
    means = sums[:, frag.X : frag.YY + 1] / sums[:, frag.COUNT, None]
    radii = 2.8 * np.sqrt(np.abs(means[:, 2:] - means[:, :2] ** 2)) + 2
    x = (means[:, :1] + radii[:, :1] * np.cos(_AROUND) + 0.5).clip(0, width - 1).astype(int)
    y = (means[:, 1:2] + radii[:, 1:] * np.sin(_AROUND) + 0.5).clip(0, height - 1).astype(int)
    around = cv2.blur(blocks.mean, (3, 3)).reshape(-1, 3).take(y * width + x, axis=0).clip(1e-30)
    totals = around @ np.ones(3)
    distances = np.square(np.sqrt(around / totals[..., None]) - centres[:, None, :3]) @ np.ones(3)
    ratios = totals / centres[:, 3:]
    is_alike = distances < _ALIKE_COLOUR**2
    return (is_alike & (ratios < _ALIKE_BRIGHTNESS) & (ratios > 1 / _ALIKE_BRIGHTNESS)).mean(axis=1)


def _add_rows(groups: np.ndarray, rows: np.ndarray) -> np.ndarray:
    width = rows.shape[1]
    cells = groups[:, None] * width + np.arange(width)
    return np.bincount(cells.ravel(), rows.ravel()).astype(float).reshape(-1, width)


def _colours(sums: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Log colours and their variances."""
    sizes = sums[:, frag.COUNT, None]
    means = sums / sizes
    chroma = log_colour(means[:, frag.CHROMA : frag.CHROMA + 3])
    noise = means[:, frag.NOISE : frag.NOISE + 3] / np.exp(2 * chroma)
    noise /= np.minimum(sizes, _INDEPENDENT_BLOCKS)
    clipping = (_CLIPPED_DEVIATION * means[:, frag.CLIPPED : frag.CLIPPED + 3]) ** 2
    return chroma + np.log(means[:, frag.TOTAL, None]), noise + clipping


@kernel
def _sum_without_glare(
    regions: np.ndarray, features: np.ndarray, centres: np.ndarray, sums: np.ndarray
) -> None:
    """Sum weight, brightness and chromaticity. A brighter block of another colour weighs little."""
    for block in range(regions.size):
        if regions[block] >= 0:
            region, distance = np.uint32(regions[block]), 0.0
            for c in range(3):
                distance += (features[block, c] - centres[region, c]) ** 2
            excess = max(features[block, 4] / centres[region, 3] - 1, 0)
            weight = 1 / (1 + excess * distance / _GLARE_DISTANCE**2) ** 2
            sums[region, 0] += weight
            sums[region, 1] += weight * features[block, 4]
            for c in range(3):
                sums[region, 2 + c] += weight * features[block, c] ** 2
