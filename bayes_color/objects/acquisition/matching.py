"""Adding one view of an object to its patches from other lights."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.optimize import linear_sum_assignment

from bayes_color.objects.acquisition.modes import Mode
from bayes_color.objects.colour.chroma import centred, channel_weights, log_colour
from bayes_color.objects.database import MAX_PATCHES, ObjectDatabase, Patch, Vertex

# Deviations in log colour: of a patch about the common change of light, and of that change.
_PATCH_SPREAD, _LIGHT_SPREAD = 0.2, 0.6
# A new pose changes a patch's brightness and its share of the object far more than its hue.
_BRIGHTNESS_SPREAD = 0.6
_SHARE_SPREAD = 0.3
# In squared deviations. A worse pair is two patches.
_WORST_MATCH = 20.0


def as_patch(mode: Mode, light: str) -> Patch:
    """A patch that is known under one light."""
    return _blend(None, mode, light)


def with_views(
    database: ObjectDatabase,
    views: Mapping[str, Sequence[Mode]],
    light: str,
    gains: Mapping[str, np.ndarray],
) -> ObjectDatabase:
    """The database after `add_view` for each object that `views` names."""
    objects = tuple(
        old.model_copy(update={"patches": add_view(old.patches, views[old.name], light, gains)})
        if old.name in views
        else old
        for old in database.objects
    )
    return database.model_copy(update={"objects": objects})


def add_view(
    patches: Sequence[Patch], modes: Sequence[Mode], light: str, gains: Mapping[str, np.ndarray]
) -> tuple[Patch, ...]:
    """The patches with their colours under `light` replaced by the modes that match them.

    Args:
        gains: The log colour of each light, as far as it is known.
    """
    kept = [_without(patch, light) for patch in patches if {*patch.vertices} != {light}]
    pairs = _match(kept, modes, light, gains) if kept else {}
    merged = [_blend(p, modes[pairs[i]], light) if i in pairs else p for i, p in enumerate(kept)]
    merged += [as_patch(mode, light) for j, mode in enumerate(modes) if j not in pairs.values()]
    merged.sort(key=lambda patch: -patch.share * len(patch.vertices))
    return tuple(merged[:MAX_PATCHES])


def _match(
    patches: Sequence[Patch], modes: Sequence[Mode], light: str, gains: Mapping[str, np.ndarray]
) -> dict[int, int]:
    """Try the change of light that each pair implies, and keep the one that pairs up best."""
    expected = np.array([_predict(patch, light, gains) for patch in patches])
    seen = log_colour(np.array([mode.colour for mode in modes]))
    changes = seen[None] - expected[:, None]
    weights = np.minimum(channel_weights(seen)[None], channel_weights(expected)[:, None])
    shares = np.subtract.outer([p.share for p in patches], [m.share for m in modes])
    # A view that misses a patch gives its share to the others.
    shares[shares * (len(modes) - len(patches)) > 0] = 0
    best_cost, best = np.inf, {}
    for change in changes.reshape(-1, 3):
        misfit = changes - change
        level = (weights * misfit).sum(axis=-1) / weights.sum(axis=-1)
        costs = (weights * (misfit - level[..., None]) ** 2).sum(axis=-1) / _PATCH_SPREAD**2
        costs += (level / _BRIGHTNESS_SPREAD) ** 2 + (shares / _SHARE_SPREAD) ** 2
        costs = np.minimum(costs, _WORST_MATCH)
        rows, columns = linear_sum_assignment(costs)
        cost = costs[rows, columns].sum() + np.square(centred(change) / _LIGHT_SPREAD).sum()
        # Heavy-tailed, since the exposure may have changed by any amount.
        cost += 2 * np.log1p((change.mean() / _BRIGHTNESS_SPREAD) ** 2)
        if cost < best_cost:
            pairs = zip(rows, columns, strict=True)
            best_cost, best = cost, {i: j for i, j in pairs if costs[i, j] < _WORST_MATCH}
    return best


def _predict(patch: Patch, light: str, gains: Mapping[str, np.ndarray]) -> np.ndarray:
    source = min(patch.vertices, key=lambda name: np.ptp(gains[light] - gains[name]))
    return log_colour(patch.colour(source)) + gains[light] - gains[source]


def _without(patch: Patch, light: str) -> Patch:
    vertices = {name: vertex for name, vertex in patch.vertices.items() if name != light}
    return patch.model_copy(update={"vertices": vertices})


def _blend(patch: Patch | None, mode: Mode, light: str) -> Patch:
    """The patch with one more vertex, and its other figures averaged over its views."""
    figures = np.array([mode.share, mode.shading, *mode.noise])
    vertices = dict(patch.vertices) if patch else {}
    if patch:
        earlier = np.array([patch.share, patch.shading, *patch.noise])
        figures = (len(vertices) * earlier + figures) / (len(vertices) + 1)
    share, shading, red, green, correlation = figures.tolist()
    return Patch(
        share=max(round(share, 3), 0.001),
        # Under one light, two patches may look like two pieces of one.
        pieces=min(mode.pieces, (patch or mode).pieces),
        noise=(round(red, 4), round(green, 4), round(0.99 * correlation, 2)),
        shading=round(min(shading, 10), 2),
        vertices=vertices | {light: _vertex(mode.colour)},
    )


def _vertex(colour: np.ndarray) -> Vertex:
    r, g, _ = (colour / colour.sum()).tolist()
    return round(r, 4), round(g, 4), float(f"{np.clip(colour.mean(), 1e-9, 1e9):.3g}")
