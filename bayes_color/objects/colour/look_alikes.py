"""Objects that colour cannot tell apart."""

import itertools

import numpy as np
from scipy.optimize import linear_sum_assignment

from bayes_color.objects.colour.chroma import channel_weights
from bayes_color.objects.colour.palette import build_palette
from bayes_color.objects.database import ObjectDatabase

# Two patches are alike within this many deviations, given that shading leaves brightness loose.
_DEVIATIONS = 2.0
# The deviation in log brightness that a pose can explain.
_BRIGHTNESS = 0.25


def look_alikes(database: ObjectDatabase) -> list[tuple[str, str, tuple[str, ...]]]:
    """Pairs of objects known by colour alone whose patches all match, and under which lights."""
    if not any(known.patches for known in database.objects):
        return []
    palette = build_palette(database)
    labels = (k for k in set(palette.labels) - {0} if not database.objects[k - 1].learned_as)
    rows = {label: np.flatnonzero(palette.labels == label) for label in labels}
    lights: dict[tuple[int, int], list[str]] = {}
    for light, colours in zip(palette.lights, np.log(palette.colours).swapaxes(0, 1), strict=True):
        if light not in database.illuminants:
            continue
        precision = channel_weights(colours) / (2 * palette.colour_noise**2)
        precision = np.minimum(precision[:, None], precision)
        change = colours[:, None] - colours
        # The squared distance once a common change of brightness has been allowed for.
        along = (precision * change).sum(axis=-1)
        explained = along**2 / (precision.sum(axis=-1) + _BRIGHTNESS**-2)
        differs = (precision * change**2).sum(axis=-1) - explained > _DEVIATIONS**2
        for first, second in itertools.combinations(sorted(rows), 2):
            if len(rows[first]) == len(rows[second]):
                pairs = differs[rows[first]][:, rows[second]]
                if not pairs[linear_sum_assignment(pairs)].any():
                    lights.setdefault((first, second), []).append(light)
    names = database.names
    return [(names[a - 1], names[b - 1], tuple(under)) for (a, b), under in sorted(lights.items())]
