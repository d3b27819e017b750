"""The light across a frame, as a function of its parameters.

Each canonical light's log strength is a plane over the image, so their mixture (Matas, equation 9)
varies smoothly. Channel gains cover lights a little outside the canonical ones, and a second set
of gains turns the light into that of a shadow, or of the sun if the first is shade.

The parameters are: each light's level and two slopes, the three gains, the three gains of shadow,
and how much more saturated than usual colours are, as under a phone's tone curve.
"""

import numpy as np

from bayes_color.kernels import kernel

LIT, SHADED = range(2)
"""The two states of light."""


@kernel
def saturate(colours: np.ndarray, tints: np.ndarray, amount: float, result: np.ndarray) -> None:
    """Move the palette's (rows, lights, 3) colours away from grey, along their `tints`."""
    for row in range(len(colours)):
        for c in range(3):
            gain = np.exp(amount * tints[row, c])
            for light in range(colours.shape[1]):
                result[row, light, c] = gain * colours[row, light, c]


@kernel
def illuminate(
    parameters: np.ndarray,
    gains: np.ndarray,
    glare: float,
    spreads: np.ndarray,
    regions: tuple,
    doubt: np.ndarray,
    light: tuple,
) -> None:
    """Work out the light on each region.

    Args:
        gains: (lights, 3) linear RGB of the canonical lights.
        glare: The deviation of the albedo that gloss adds to every channel.
        spreads: Variances of what the field leaves out: of each channel, of brightness, and of
            each light's log strength, which changes with a surface's slope.
        regions: Their places, log colours, noise, and each channel's multiple of `spreads[0]`.
        doubt: (states, 6) covariance to add.
        light: Filled with the `seen` and `covariances` of `score_regions`, the (regions, lights)
            strengths, and the (regions, 6) covariance for a unit of `spreads[2]`.
    """
    places, colours, noise, roughness = regions
    seen, covariances, strengths, mixing = light
    count = len(gains)
    for region in range(len(places)):
        red = green = blue = 0.0
        for index in range(count):
            slope = parameters[3 * index + 1] * places[region, 0]
            slope += parameters[3 * index + 2] * places[region, 1]
            strength = strengths[region, index] = np.exp(parameters[3 * index] + slope)
            red += strength * gains[index, 0]
            green += strength * gains[index, 1]
            blue += strength * gains[index, 2]
        for entry in range(6):
            mixing[region, entry] = 0
        for index in range(count):
            strength = strengths[region, index]
            r, g = strength * gains[index, 0] / red, strength * gains[index, 1] / green
            b = strength * gains[index, 2] / blue
            level = (r + g + b) / 3
            r, g, b = r - level, g - level, b - level
            for entry, product in enumerate((r * r, g * g, b * b, r * g, r * b, g * b)):
                mixing[region, entry] += product
        r = 1 / (1 + np.exp(colours[region, 0] - parameters[3 * count]) / (glare * red))
        g = 1 / (1 + np.exp(colours[region, 1] - parameters[3 * count + 1]) / (glare * green))
        b = 1 / (1 + np.exp(colours[region, 2] - parameters[3 * count + 2]) / (glare * blue))
        veil = r * r, g * g, b * b, r * g, r * b, g * b
        for state in range(2):
            for entry in range(6):
                shared = spreads[1] + spreads[2] * mixing[region, entry] + veil[entry]
                covariances[region, state, entry] = shared + doubt[state, entry]
            for c in range(3):
                covariances[region, state, c] += (
                    noise[region, c] + spreads[0] * roughness[region, c]
                )
                gain = parameters[3 * count + c] + state * parameters[3 * count + 3 + c]
                seen[region, state, c] = colours[region, c] - gain


@kernel
def mix(
    strengths: np.ndarray, colours: np.ndarray, candidates: np.ndarray, mixed: np.ndarray
) -> None:
    """Fill in the (regions, K, 3) linear colour of each candidate under its region's lights."""
    for region in range(len(candidates)):
        for place in range(candidates.shape[1]):
            row = np.uint64(candidates[region, place])
            red = green = blue = 0.0
            for light in range(strengths.shape[1]):
                red += strengths[region, light] * colours[row, light, 0]
                green += strengths[region, light] * colours[row, light, 1]
                blue += strengths[region, light] * colours[row, light, 2]
            mixed[region, place, 0], mixed[region, place, 1] = red, green
            mixed[region, place, 2] = blue


@kernel
def linearise(
    regions: tuple,
    light: tuple,
    scores: tuple,
    weights: np.ndarray,
    colours: np.ndarray,
    tints: np.ndarray,
    system: tuple,
    spread_sums: np.ndarray,
) -> None:
    """The terms of a Gauss-Newton step, from what `score_regions` found.

    Args:
        scores: Its `candidates`, `joint` and `moments`.
        weights: Of each region, over the sum of its `joint`.
        system: Filled with the (regions, states, 3, parameters) derivatives of log colour, those
            times the weighted precision, and the (regions, states, 3) weighted pull.
        spread_sums: Filled with (3, 2): for each spread, the squared pull along it and the
            precision along it, whose ratio says how it should grow.
    """
    places, _, _, roughness = regions
    _, _, strengths, mixing = light
    candidates, joint, moments = scores
    slopes, weighted, pulls = system
    count = strengths.shape[1]
    for spread in range(3):
        spread_sums[spread, 0] = spread_sums[spread, 1] = 0
    for region in range(len(places)):
        row, best = 0, -1.0
        for place in range(candidates.shape[1]):
            if joint[region, place] > best:
                row, best = candidates[region, place], joint[region, place]
        weight = weights[region]
        for c in range(3):
            total = 0.0
            for index in range(count):
                total += strengths[region, index] * colours[row, index, c]
            for state in range(2):
                slope = slopes[region, state, c]
                for index in range(count):
                    slope[3 * index] = strengths[region, index] * colours[row, index, c] / total
                    slope[3 * index + 1] = slope[3 * index] * places[region, 0]
                    slope[3 * index + 2] = slope[3 * index] * places[region, 1]
                slope[3 * count + c], slope[3 * count + 3 + c] = 1, state
                slope[3 * count + 6] = tints[row, c]
                pulls[region, state, c] = weight * moments[region, state, c]
        for state in range(2):
            sums = moments[region, state]
            for index in range(slopes.shape[3]):
                r, g = slopes[region, state, 0, index], slopes[region, state, 1, index]
                b = slopes[region, state, 2, index]
                weighted[region, state, 0, index] = weight * (
                    sums[3] * r + sums[6] * g + sums[7] * b
                )
                weighted[region, state, 1, index] = weight * (
                    sums[6] * r + sums[4] * g + sums[8] * b
                )
                weighted[region, state, 2, index] = weight * (
                    sums[7] * r + sums[8] * g + sums[5] * b
                )
            for side, start in enumerate((9, 3)):
                for entry in range(6):
                    term = weight * sums[start + entry] * (1 if entry < 3 else 2)
                    spread_sums[0, side] += term * roughness[region, entry] if entry < 3 else 0
                    spread_sums[1, side] += term
                    spread_sums[2, side] += term * mixing[region, entry]
