"""A coarse survey of a frame: its regions of one paint each, and which of them are neighbours."""

from dataclasses import dataclass

import numpy as np

from bayes_color.objects import fragments as frag
from bayes_color.objects.blocks import Blocks
from bayes_color.objects.chroma import centred, channel_weights, log_colour
from bayes_color.objects.merging import body, join, join_costs


@dataclass(frozen=True, eq=False)
class Survey:
    """The regions of a frame.

    Attributes:
        regions: (rows, columns) each block's region; -1 for none.
        sizes: In blocks.
        places: (regions, 2) x and y, from -1 to 1 across the frame.
        colours: (regions, 3) log RGB.
        noise: (regions, 3) the variance of those, from the sensor and from clipping.
        neighbours: The regions in contact with each, one list after another.
        starts: Where each region's list begins, and where the last one ends.
        crossings: (neighbours, 4) see `find_contacts`.
    """

    regions: np.ndarray
    sizes: np.ndarray
    places: np.ndarray
    colours: np.ndarray
    noise: np.ndarray
    fullness: np.ndarray
    cropped: np.ndarray
    neighbours: np.ndarray
    starts: np.ndarray
    crossings: np.ndarray
    unlike: np.ndarray


def survey_blocks(blocks: Blocks, light_range: np.ndarray) -> Survey:
    """Group the blocks whose colours can be trusted into regions."""
    fragments, sums = frag.find_fragments(blocks)
    sizes = np.ascontiguousarray(sums[:, frag.COUNT])
    pairs, crossings = frag.find_contacts(blocks, fragments, sizes)
    colours, noise = _colours(sums)
    groups, purity, looks, axes, p = group(
        fragments, sums, colours, noise, pairs, crossings, light_range
    )
    count = groups.max(initial=-1) + 1

    totals, pure = np.zeros((2, count, sums.shape[1]))
    np.add.at(totals, groups, sums)
    np.add.at(pure, groups, sums * purity[:, None])
    pairs = groups[pairs]
    apart = pairs[:, 0] != pairs[:, 1]
    keys = np.concatenate([pairs[apart] @ (count, 1), pairs[apart] @ (1, count)])
    keys, inverse = np.unique(keys, return_inverse=True)
    merged = np.zeros((len(keys), 4))
    np.add.at(merged, inverse, np.tile(crossings[apart], (2, 1)).astype(float))
    regions = np.append(groups, -1).astype(np.int32).take(fragments)
    if 1:
        pure = totals.copy()
        m = pure / pure[:, :1]
        centre = np.c_[np.sqrt(m[:, frag.CHROMA : frag.CHROMA + 3]), np.exp(m[:, frag.LOG_TOTAL])]
        for _ in range(1):
            out = np.zeros((count, 5))
            body(regions.reshape(-1), blocks.features.reshape(-1, 5), centre, out, 0.01, 1.0)
            out /= out[:, 4:]
            centre[:, :3] = np.sqrt(out[:, :3])
        pure[:, frag.CHROMA : frag.CHROMA + 3] = out[:, :3] * pure[:, :1]
        if 1:
            pure[:, frag.LOG_TOTAL] = np.log(out[:, 3]) * pure[:, 0]
    colours, noise = _colours(pure)
    both = np.stack(np.divmod(keys, max(count, 1)), axis=1)
    costs = np.empty(len(keys))
    join_costs(
        both,
        merged.astype(np.int64),
        1e-9 + 0 * sizes,
        make_looks(colours, noise, totals[:, 0]),
        axes,
        p,
        costs,
    )
    means = totals / totals[:, :1]
    centres = means[:, frag.X : frag.Y + 1]
    x, y = centres.T
    across, down = means[:, frag.XX] - x * x + 1 / 12, means[:, frag.YY] - y * y + 1 / 12
    ellipse = 4 * np.pi * np.sqrt(across * down - (means[:, frag.XY] - x * y) ** 2)
    return Survey(
        np.append(groups, -1).astype(np.int32).take(fragments),
        np.ascontiguousarray(totals[:, frag.COUNT]),
        (2 * centres + 1) / fragments.shape[::-1] - 1,
        *_colours(pure),
        fullness=totals[:, 0] / ellipse,
        cropped=totals[:, frag.BORDER] / np.sqrt(totals[:, 0]),
        neighbours=keys % max(count, 1),
        starts=np.searchsorted(keys, count * np.arange(count + 1)),
        crossings=merged,
        unlike=costs + 4.0 * np.log(1.5),
    )


def _colours(sums: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    means = sums / sums[:, :1]
    chroma = log_colour(means[:, frag.CHROMA : frag.CHROMA + 3])
    noise = means[:, frag.NOISE : frag.NOISE + 3] / np.exp(2 * chroma) / sums[:, :1].clip(1, 25)
    clipping = (0.15 * means[:, frag.CLIPPED : frag.CLIPPED + 3]) ** 2
    return chroma + means[:, frag.LOG_TOTAL, None], noise + clipping


def make_looks(colours, noise, sizes):
    white = 0.5 * np.sqrt(sizes) @ colours / max(np.sqrt(sizes).sum(), 1)
    glare = np.exp(centred(white - colours))
    glare = glare / glare.mean(axis=1, keepdims=True) - 1
    return colours, noise, 1 / channel_weights(colours), glare


def group(fragments, sums, colours, noise, pairs, crossings, light_range):
    sizes = sums[:, 0].copy()
    axes = np.linalg.eigh(light_range + 100 + 1e-3 * np.outer([1, 0, -1], [1, 0, -1]))[1].T[[1, 0]]
    looks = make_looks(colours, noise, sizes)
    p = np.array(
        [0.05, 0.2, 0.03, 0.03, 0.5, 0.15, 4.0, 2.5, 20.0, 2.0, 1.0, 0.75, 5.0, 0.3, 3.0, 60.0],
        float,
    )
    costs = np.empty(len(pairs))
    join_costs(pairs, crossings, sizes, looks, axes, p, costs)
    costs[sizes[pairs[:, 0]] > 0.06 * fragments.size] = np.inf
    order = np.argsort(costs)[: np.count_nonzero(costs < 9.0)]
    roots, purity = np.arange(len(sizes)), np.ones(len(sizes))
    join(pairs, crossings, order, sums.copy(), looks, axes, p, roots, purity)
    return np.unique(roots, return_inverse=True)[1], purity, looks, axes, p
