"""The light across a frame, as a function of its parameters.

Each canonical light's log strength is a plane over the image, so their mixture (Matas, equation 9)
varies smoothly. Channel gains cover lights a little outside the canonical ones, and a second set
of gains turns the light into that of a shadow, or of the sun if the first is shade. Those are the
two states of light.

The parameters are: each light's level and two slopes, the three gains, the three gains of shadow,
and how much more saturated than usual colours are, as under a phone's tone curve.
"""

from typing import NamedTuple

import numpy as np

from bayes_color.kernels import borrowing_kernel, inlined_kernel
from bayes_color.objects.evidence import Evidence
from bayes_color.objects.palette import Palette
from bayes_color.simd import add_product, load_quad, quad_of, store_quad, take_logs

LIT, SHADED = range(2)
# Gloss adds or takes about this much of the light's own colour, as a share of a typical albedo.
_GLARE = 0.03
_LANES = 8


class Paints(NamedTuple):
    """What the light acts on. The arrays are the palette's, `gains` as linear RGB."""

    colours: np.ndarray
    tints: np.ndarray
    gains: np.ndarray
    variances: np.ndarray
    shares: np.ndarray
    kinds: np.ndarray
    glare: float

    @classmethod
    def of(cls, palette: Palette) -> "Paints":
        """Those of a palette."""
        glare = _GLARE * np.exp(palette.albedo[-1].sum() / 3)
        rows = palette.variances, palette.shares, palette.kinds
        return cls(palette.colours, palette.tints, np.exp(palette.gains), *rows, glare)


class Lighting(NamedTuple):
    """The light on some regions, as `illuminate` fills it.

    Attributes:
        strengths: (regions, lights).
        seen: (regions, states, 3) log colours, less each state's channel gains.
        covariances: (regions, states, 6) of those.
        mixing: (regions, 6) the covariance for a unit of `spreads[2]`.
        colours: (rows, lights, 4) the palette's with the light's saturation, and a spare channel.
        expected: (regions, K or a few more, 4) the candidates' log colours, before the gains.
    """

    strengths: np.ndarray
    seen: np.ndarray
    covariances: np.ndarray
    mixing: np.ndarray
    colours: np.ndarray
    expected: np.ndarray

    @classmethod
    def of(cls, evidence: Evidence, paints: Paints) -> "Lighting":
        """Room for some regions."""
        (count, places), (rows, lights, _) = evidence.candidates.shape, paints.colours.shape
        return cls(
            np.empty((count, lights)),
            np.empty((count, 2, 3)),
            np.empty((count, 2, 6)),
            np.empty((count, 6)),
            np.ones((rows, lights, 4), np.float32),
            np.ones((count, -(-places // _LANES) * _LANES, 4), np.float32),
        )


@borrowing_kernel
def illuminate(
    evidence: Evidence,
    paints: Paints,
    parameters: np.ndarray,
    spreads: np.ndarray,
    doubt: np.ndarray,
    lighting: Lighting,
) -> None:
    """Work out the light on each region.

    Args:
        spreads: Variances of what the field leaves out: of each channel, of brightness, and of
            each light's log strength, which changes with a surface's slope.
        doubt: (states, 6) covariance to add.
    """
    places, colours, gains, glare = evidence.places, evidence.colours, paints.gains, paints.glare
    strengths, seen, covariances, mixing = lighting[:4]
    count = len(gains)
    for region in range(len(places)):
        red = green = blue = 0.0
        for index in range(count):
            slope = parameters[3 * index + 1] * places[region, 0]
            slope += parameters[3 * index + 2] * places[region, 1]
            strength = strengths[region, index] = np.exp(np.float32(parameters[3 * index] + slope))
            red += strength * gains[index, 0]
            green += strength * gains[index, 1]
            blue += strength * gains[index, 2]
        rr = gg = bb = rg = rb = gb = 0.0
        for index in range(count):
            strength = strengths[region, index]
            r, g = strength * gains[index, 0] / red, strength * gains[index, 1] / green
            b = strength * gains[index, 2] / blue
            level = (r + g + b) / 3
            r, g, b = r - level, g - level, b - level
            rr, gg, bb = rr + r * r, gg + g * g, bb + b * b
            rg, rb, gb = rg + r * g, rb + r * b, gb + g * b
        for c in range(3):
            seen[region, LIT, c] = colours[region, c] - parameters[3 * count + c]
            seen[region, SHADED, c] = seen[region, LIT, c] - parameters[3 * count + 3 + c]
        r = 1 / (1 + np.exp(np.float32(seen[region, LIT, 0])) / (glare * red))
        g = 1 / (1 + np.exp(np.float32(seen[region, LIT, 1])) / (glare * green))
        b = 1 / (1 + np.exp(np.float32(seen[region, LIT, 2])) / (glare * blue))
        mixed, veil = (rr, gg, bb, rg, rb, gb), (r * r, g * g, b * b, r * g, r * b, g * b)
        for entry in range(6):
            mixing[region, entry] = mixed[entry]
            shared = spreads[1] + spreads[2] * mixed[entry] + veil[entry]
            if entry < 3:
                shared += evidence.noise[region, entry]
                shared += spreads[0] * evidence.roughness[region, entry]
            for state in range(2):
                covariances[region, state, entry] = shared + doubt[state, entry]

    for row in range(len(paints.colours)):
        for c in range(3):
            gain = np.exp(np.float32(parameters[3 * count + 6] * paints.tints[row, c]))
            for index in range(count):
                lighting.colours[row, index, c] = gain * paints.colours[row, index, c]
    for region in range(len(places)):
        rows, expected = evidence.candidates[region], lighting.expected[region]
        mix_lights(strengths[region], lighting.colours, rows, expected)
    take_logs(lighting.expected.reshape(lighting.expected.size))


@inlined_kernel
def mix_lights(
    strengths: np.ndarray, colours: np.ndarray, rows: np.ndarray, expected: np.ndarray
) -> None:
    """Fill in the (rows, 4) colours of some rows of `Lighting.colours` under one mixture."""
    count = len(strengths)
    for place in range(len(expected)):
        row, mixed = rows[min(place, len(rows) - 1)], quad_of(np.float32(1e-30))
        for light in range(count):
            colour = load_quad(colours, 4 * (row * count + light))
            mixed = add_product(mixed, quad_of(np.float32(strengths[light])), colour)
        store_quad(expected, 4 * place, mixed)


@inlined_kernel
def fill_slopes(
    row: int, place: np.ndarray, strengths: np.ndarray, paints: Paints, slopes: np.ndarray
) -> None:
    """The (3, parameters) derivatives of a patch's log colour when lit. The rest are left 0."""
    count = len(strengths)
    for c in range(3):
        total = 0.0
        for index in range(count):
            total += strengths[index] * paints.colours[row, index, c]
        for index in range(count):
            share = slopes[c, 3 * index] = strengths[index] * paints.colours[row, index, c] / total
            slopes[c, 3 * index + 1], slopes[c, 3 * index + 2] = share * place[0], share * place[1]
        slopes[c, 3 * count + c], slopes[c, 3 * count + 6] = 1, paints.tints[row, c]
