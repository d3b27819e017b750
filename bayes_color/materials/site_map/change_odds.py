"""The log odds, for each cell, that something covers the surface which the site map holds."""

from collections.abc import Iterable
from dataclasses import dataclass

import cv2
import numpy as np

from bayes_color._native.kernels import inlined_kernel, kernel
from bayes_color.materials.features import COLOUR, brightness, detail, grid_sample, typical

_F = np.float32
# Variances in log colour. Those of the map's own cells are added to them.
_EVEN_LIGHT, _SUNLIT_SLOPE, _UNEVEN_LIGHT = _F(0.08**2), _F(0.1**2), _F(0.3**2)
_HUE, _WARMTH = _F(0.015**2), _F(0.02**2)
# Variances of hue among the things that may come into view.
_GREY_THING, _COLOURED_THING = _F(0.1**2), _F(0.4**2)
# Flare and compression add about this share of the frame's typical level to every channel.
_VEIL = 0.02
# The variance of a shadow's warmth, as a share of its square.
_TINT_VARIANCE = _F(0.18**2)
# Whatever adds light, a patch of low sun or a lamp, may add this much warmth.
_WARMER, _WARMER_IF_BRIGHTER = _F(0.06), _F(0.3)
# The density of any brightness that a light can explain; under cloud, of wet ground and soft shade.
_SUNNY_DENSITY, _CLOUDY_DENSITY = _F(0.4), _F(0.13)
# The peak density of the Student-t in `_falloff`.
_PEAK = _F(0.38)
# Neighbouring cells and these cues are not independent, so each cue's odds are bounded.
_BRIGHTNESS_ODDS, _HUE_ODDS = np.exp([(-2, 4), (-4, 10)], dtype=np.float32)
_EDGE_LOG_ODDS = (-1, 5)
# Log odds for each unit of new roughness, and what soft shade and shadows' edges add by themselves.
_EDGE_SLOPE, _CLOUDY_EDGES, _SUNNY_EDGES = 2, 0.5, 0.7
# Log odds for each unit of lost correlation with the map, and the correlation that is neutral.
_TEXTURE_SLOPE, _TEXTURE_KEPT = 3, 0.5
# The cells on which the frame's own spread of hue is measured, and the fewest that show it.
_SAMPLE, _FEWEST_CELLS = 3000, 20
# The median squared distance of an ordinary frame, and how far another may scale its variance.
_USUAL_DISTANCE, _HUE_SCALES = 0.5, (0.2, 1.5)


@dataclass(frozen=True, eq=False)
class Lighting:
    """A frame's light, on (h, w) cells.

    Attributes:
        gains: (3,) log gains of the lit cells.
        level: (h, w) each cell's log brightness over what the map would have if lit.
        depth: (h, w) the `level` of a full shadow; 0 under an overcast sky.
        tint: (3,) the shadow's log colour over the lit one; 0 under an overcast sky.
    """

    gains: np.ndarray
    level: np.ndarray
    depth: np.ndarray
    tint: np.ndarray


def colour_odds(
    cells: np.ndarray, mapped: np.ndarray, variation: np.ndarray, lighting: Lighting
) -> np.ndarray:
    """(h, w) log odds by brightness and by hue.

    Args:
        mapped: (3, h, w) the map's log reflectance.
        variation: (4, h, w) see `SiteMap.tolerances`.
    """
    seen = cells[COLOUR] - lighting.gains[:, None, None]
    middles = [typical(brightness(colours[:, ::4, ::4])) for colours in (seen, mapped)]
    # Exponentials would keep the kernel's loop from vectorising.
    powers = np.empty((4, *mapped.shape[1:]), np.float32)
    for colours, middle, out in zip((seen, mapped), middles, powers, strict=False):
        np.subtract(middle + _F(np.log(_VEIL)), colours.min(axis=0), out=out)
    powers[2], powers[3] = lighting.depth - lighting.level, lighting.depth
    np.exp(np.minimum(powers, 10, out=powers), out=powers)
    planes = (cells, seen, mapped, variation, powers, lighting.level, lighting.depth)

    def run(planes: Iterable[np.ndarray], scales: np.ndarray) -> np.ndarray:
        flat = (plane.reshape(*plane.shape[:-2], -1) for plane in planes)
        return _odds(*flat, lighting.tint, middles[1], scales)

    _, distances, shade = run((grid_sample(p, _SAMPLE) for p in planes), np.ones(2, np.float32))
    odds = run(planes, _hue_scales(distances, shade))[0]
    return np.log(odds).reshape(mapped.shape[1:])


def _hue_scales(distances: np.ndarray, shade: np.ndarray) -> np.ndarray:
    """Factors on the variance of hue, lit and in shadow, by how well most of this frame fits."""
    scales = [
        np.median(distances[own]) / _USUAL_DISTANCE if own.sum() >= _FEWEST_CELLS else 1
        for own in (shade < 0.5, shade >= 0.5)
    ]
    return np.clip(scales, *_HUE_SCALES).astype(np.float32)


def structure_odds(
    cells: np.ndarray, mapped: np.ndarray, edges: np.ndarray, is_sunny: bool
) -> np.ndarray:
    """(h, w) log odds by edges that the map lacks, and by the map's texture being lost.

    Args:
        edges: (h, w) the log roughness of the frame's ratio to the map, over the usual.
    """
    usual = _SUNNY_EDGES if is_sunny else _CLOUDY_EDGES
    edges = np.clip(_EDGE_SLOPE * (edges - _F(usual)), *_EDGE_LOG_ODDS)
    kept = pooled(detail(brightness(cells), 5) * detail(brightness(mapped), 5), 7)
    return edges + _TEXTURE_SLOPE * (_F(_TEXTURE_KEPT) - kept)


def pooled(plane: np.ndarray, side: int) -> np.ndarray:
    """A triangular mean that reaches `side` cells."""
    return cv2.blur(cv2.blur(plane, (side, side)), (side, side))


@inlined_kernel
def _hue(red: _F, green: _F, blue: _F) -> tuple[_F, _F]:
    """Red against blue, and green against both, on orthonormal axes."""
    return (red - blue) * _F(0.5**0.5), (green + green - red - blue) * _F(6**-0.5)


@inlined_kernel
def _falloff(distance: _F) -> _F:
    """The shape of a Student-t, by the squared Mahalanobis distance."""
    tail = _F(1) + distance * _F(0.2)
    return _F(1) / (tail * tail * tail)


@inlined_kernel
def _clamp(value: _F, low: _F, high: _F) -> _F:
    value = value if value > low else low
    return value if value < high else high


@kernel
def _odds(
    cells: np.ndarray,
    seen: np.ndarray,
    mapped: np.ndarray,
    variation: np.ndarray,
    powers: np.ndarray,
    levels: np.ndarray,
    depths: np.ndarray,
    tint: np.ndarray,
    middle: float,
    scales: np.ndarray,
) -> np.ndarray:
    """(3, N): the odds, the squared Mahalanobis distance of the hue, and the shade."""
    out, lit_scale, shadow_scale = np.empty((3, len(levels)), np.float32), scales[0], scales[1]
    tint_warmth, tint_green = _hue(tint[0], tint[1], tint[2])
    zero, one, third = _F(0), _F(1), _F(1 / 3)
    for i in range(len(levels)):
        level, depth, spread = levels[i], depths[i], variation[0, i]
        red, green, blue = seen[0, i], seen[1, i], seen[2, i]
        # The sky's share of the light: 1 in full shadow, and below 0 on a slope that faces the sun.
        shade = _clamp((powers[2, i] - powers[3, i]) / (_F(1.0001) - powers[3, i]), _F(-0.5), one)

        above, below = _clamp(level, zero, _F(99)), _clamp(level - depth, _F(-99), zero)
        slopes = above * above / (spread + spread + _SUNLIT_SLOPE + variation[3, i])
        sunny = _SUNNY_DENSITY * _falloff(
            slopes + below * below / (spread + spread + _UNEVEN_LIGHT)
        )
        cloudy = _CLOUDY_DENSITY * _falloff(level * level / (spread + _UNEVEN_LIGHT))
        spread += _EVEN_LIGHT
        even = _PEAK * _falloff(level * level / spread) / np.sqrt(spread)
        thing = (red + green + blue) * third - middle - _F(0.5) * shade * depth
        by_level = _PEAK * _falloff(thing * thing) / (even + (sunny if depth < zero else cloudy))

        noise = _clamp((cells[3, i] + cells[4, i] + cells[5, i]) * third, zero, one)
        veils = powers[0, i] * powers[0, i] + powers[1, i] * powers[1, i]
        scale = lit_scale + _clamp(shade, zero, one) * (shadow_scale - lit_scale)
        # The frame's fit says nothing of a light that falls only here.
        scale += _clamp(above + above, zero, one) * _clamp(one - scale, zero, one)
        hue_spread = variation[1, i] + noise + scale * (veils + _HUE)
        warmth_spread = hue_spread + scale * (_WARMTH + _TINT_VARIANCE * tint_warmth * tint_warmth)
        warmth, greenness = _hue(red - mapped[0, i], green - mapped[1, i], blue - mapped[2, i])
        warmth, greenness = warmth - shade * tint_warmth, greenness - shade * tint_green
        warmer = _WARMER + _WARMER_IF_BRIGHTER * above
        warmth -= _clamp(warmth, zero, warmer)
        distance = warmth * warmth / warmth_spread + greenness * greenness / hue_spread
        # Light tails: no light strays far from these hues.
        root = _falloff(_clamp(distance * (_F(0.5) + distance * _F(0.005)), zero, _F(1e4)))
        width = np.sqrt(hue_spread) * (np.sqrt(warmth_spread) + _PEAK * warmer)
        warmth, greenness = _hue(red, green, blue)
        vivid = warmth * warmth + greenness * greenness
        grey, coloured = hue_spread + _GREY_THING, hue_spread + _COLOURED_THING
        any_hue = _F(0.7) * _falloff(vivid / grey) / grey
        any_hue += _F(0.3) * _falloff(vivid / coloured) / coloured
        by_hue = _clamp(any_hue * width / (root * root), _HUE_ODDS[0], _HUE_ODDS[1])
        out[0, i] = by_hue * _clamp(by_level, _BRIGHTNESS_ODDS[0], _BRIGHTNESS_ODDS[1])
        out[1, i], out[2, i] = distance, shade
    return out
