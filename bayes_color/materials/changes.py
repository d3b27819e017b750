"""What in a frame is not the site map under some light.

Each cell gets the log odds of "something else is here" against "the map's surface, lit somehow",
from its brightness, its hue, new edges and lost texture. A shadow can look like a grey thing in
any one cell, so a region must hold a core of strong evidence, and then grows over the doubtful
cells around it.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from bayes_color.materials.cells import COLOUR, NOISE, ROUGHNESS, brightness, detail, typical

_F = np.float32
# Spreads in log colour. Those of the map's own cells are added to them.
_EVEN_LIGHT, _SUNLIT_SLOPE, _UNEVEN_LIGHT = 0.08, 0.1, 0.3
_HUE, _WARMTH = 0.015, 0.02
_GREY_THING, _COLOURED_THING = 0.1, 0.4
# Flare and compression add about this share of the frame's typical level to every channel.
_VEIL = 0.02
_RELIEF = 2
_TINT_DOUBT = 0.18
_WARMER, _WARMER_IF_BRIGHTER = 0.06, 0.3
# The density of any brightness that a light can explain; under cloud, of wet ground and soft shade.
_SUNNY_DENSITY, _CLOUDY_DENSITY = 0.4, 0.13
# No one cue may decide alone, so each one's log odds are bounded.
_BRIGHTNESS_ODDS, _HUE_ODDS, _EDGE_ODDS = (-2, 4), (-4, 10), (-1, 5)
_EDGE_SLOPE, _CLOUDY_EDGES, _SUNNY_EDGES = 2, 0.5, 0.7
_TEXTURE_SLOPE, _TEXTURE_BY_CHANCE = 3, 0.5
_CORE_ODDS, _BODY_ODDS, _RIM_ODDS = 5, 1.5, -0.5
_EXPLAINED = -2
_RIM_CELLS, _GAP_CELLS = 12, 5


@dataclass(frozen=True, eq=False)
class Lighting:
    """A frame's light, on (h, w) cells.

    Attributes:
        gains: (3,) log gains of the lit cells.
        level: (h, w) each cell's log brightness over what the map would have if lit.
        depth: (h, w) the `level` of a full shadow; None under an overcast sky.
        tint: (3,) the shadow's log colour over the lit one.
        relief: (h, w) the spread of `level` where a slope may face the sun.
    """

    gains: np.ndarray
    level: np.ndarray
    depth: np.ndarray | None
    tint: np.ndarray
    relief: np.ndarray


def find_changes(
    cells: np.ndarray, ratio: np.ndarray, variation: np.ndarray, lighting: Lighting
) -> np.ndarray:
    """(h, w) the probability of a change; over a half exactly in the changed regions.

    Args:
        ratio: The cells with the map's reflectance divided out.
        variation: (3, h, w) see `SiteMap`.
    """
    return _regions(*_log_odds(cells, ratio, variation, lighting))


def _log_odds(
    cells: np.ndarray, ratio: np.ndarray, variation: np.ndarray, lighting: Lighting
) -> tuple[np.ndarray, np.ndarray]:
    """The log odds by colour, and by structure."""
    seen = cells[COLOUR] - lighting.gains[:, None, None]
    mapped = cells[COLOUR] - ratio[COLOUR]
    level, depth = lighting.level, lighting.depth
    warmth, green = _hue(ratio[COLOUR] - lighting.gains[:, None, None])
    bright, map_bright = brightness(seen), brightness(mapped)
    thing_level = bright - typical(map_bright)

    hue_spread = variation[1] + np.minimum(brightness(cells[NOISE]), 1) + _F(_HUE**2)
    for colours, middle in ((seen, typical(bright)), (mapped, typical(map_bright))):
        hue_spread += _F(_VEIL**2) * np.exp(np.minimum(2 * (middle - colours.min(axis=0)), 20))
    warmth_spread = hue_spread + _F(_WARMTH**2)
    if depth is None:
        lit_somehow = _F(_CLOUDY_DENSITY) * _falloff(level**2 / (variation[0] + _UNEVEN_LIGHT**2))
    else:
        sky_share = np.exp(np.minimum(depth - level, 1))
        full = np.exp(depth)
        shade = np.clip((sky_share - full) / (1 - full), -0.5, 1)
        tint = _hue(lighting.tint)
        warmth, green = warmth - shade * tint[0], green - shade * tint[1]
        warmth_spread += (_TINT_DOUBT * tint[0]) ** 2
        thing_level -= shade * depth / 2
        spread = _RELIEF * variation[0]
        lit_somehow = _F(_SUNNY_DENSITY) * _falloff(
            np.maximum(level, 0) ** 2 / (spread + _SUNLIT_SLOPE**2 + lighting.relief**2)
            + np.minimum(level - depth, 0) ** 2 / (spread + _UNEVEN_LIGHT**2)
        )
    spread = variation[0] + _F(_EVEN_LIGHT**2)
    lit_somehow += _F(0.38) * _falloff(level**2 / spread) / np.sqrt(spread)
    odds = _bounded(_F(0.38) * _falloff(thing_level**2), lit_somehow, _BRIGHTNESS_ODDS)

    # Whatever adds light, a patch of low sun or a lamp, also adds warmth.
    warmer = _F(_WARMER) + _F(_WARMER_IF_BRIGHTER) * np.maximum(level, 0)
    warmth -= np.clip(warmth, 0, warmer)
    distance = warmth**2 / warmth_spread + green**2 / hue_spread
    # Light tails: no light strays far from these hues.
    same_hue = np.square(_falloff(distance * (0.5 + distance * _F(0.005))))
    same_hue /= np.sqrt(hue_spread) * (np.sqrt(warmth_spread) + _F(0.38) * warmer)
    saturation = sum(part**2 for part in _hue(seen))
    grey, coloured = hue_spread + _F(_GREY_THING**2), hue_spread + _F(_COLOURED_THING**2)
    any_hue = 0.7 * _falloff(saturation / grey) / grey
    any_hue += 0.3 * _falloff(saturation / coloured) / coloured
    odds += _bounded(any_hue, same_hue, _HUE_ODDS)

    usual = _CLOUDY_EDGES if depth is None else _SUNNY_EDGES
    edges = np.clip(_EDGE_SLOPE * (ratio[ROUGHNESS] - _F(usual)), *_EDGE_ODDS)
    kept = _pooled(detail(bright, 5) * detail(map_bright, 5), 7)
    return odds, edges + _TEXTURE_SLOPE * (_F(_TEXTURE_BY_CHANCE) - kept)


def _regions(colour: np.ndarray, structure: np.ndarray) -> np.ndarray:
    odds = colour + structure
    wide, near = _pooled(odds, 5), _pooled(odds, 3)
    core = wide > _CORE_ODDS
    changed = 0.5 / (1 + np.exp(np.maximum(_CORE_ODDS - wide, 1e-3)))
    if not core.any():
        return changed
    rim = cv2.dilate(core.view(np.uint8), np.ones((2 * _RIM_CELLS + 1,) * 2, np.uint8))
    # Edges reach a little beyond a thing, and its shadow has them too.
    rim &= cv2.blur(colour, (3, 3)) > _EXPLAINED
    count, parts = cv2.connectedComponents(
        rim & (near > _RIM_ODDS) | (np.minimum(wide, colour) > _BODY_ODDS)
    )
    has_core = np.bincount(parts[core], minlength=count) > 0
    has_core[0] = False
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (_GAP_CELLS, _GAP_CELLS))
    inside = cv2.morphologyEx(has_core.view(np.uint8)[parts], cv2.MORPH_CLOSE, disc).view(bool)
    changed[inside] = 1 - 0.45 / (1 + np.exp(near[inside]))
    return changed


def _hue(colour: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Red against blue, and green against both, on orthonormal axes."""
    red, green, blue = colour
    return (red - blue) * _F(0.5**0.5), (green + green - red - blue) * _F(6**-0.5)


def _falloff(distance: np.ndarray) -> np.ndarray:
    """The shape of a Student-t, by the squared Mahalanobis distance."""
    tail = 1 + distance * _F(0.2)
    return 1 / (tail * tail * tail)


def _bounded(changed: np.ndarray, unchanged: np.ndarray, bounds: tuple[int, int]) -> np.ndarray:
    return np.clip(np.log((changed + _F(1e-20)) / (unchanged + _F(1e-20))), *bounds)


def _pooled(plane: np.ndarray, side: int) -> np.ndarray:
    return cv2.blur(cv2.blur(plane, (side, side)), (side, side))
