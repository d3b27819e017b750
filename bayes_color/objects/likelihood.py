"""How well colours fit patches: one region under a light, and neighbours as one object.

Misfits are in log RGB and follow Student's t. A covariance is kept as its six entries:
RR, GG, BB, RG, RB, GB.
"""

import numpy as np

from bayes_color.kernels import called_kernel, inline_kernel, kernel

FREEDOM = 7
"""Of the t distribution."""
_NORMALISER = 0.070027  # Gamma(5) / (Gamma(3.5) * (7 pi) ** 1.5)
# Misfits past this, in log(R / G) and log(B / G) and in deviations, are not worth working out.
_HOPELESS = 36.0
_NO_SIBLING = 1e-3
_LANES = 4
# Deviations of the log ratio of areas: of siblings about their taught ratio, and of strangers.
_SIBLING_AREAS, _STRANGER_AREAS = 0.6, 1.6


def pack(covariances: np.ndarray) -> np.ndarray:
    """(..., 3, 3) covariances as their six entries."""
    return np.ascontiguousarray(covariances[..., (0, 1, 2, 0, 0, 1), (0, 1, 2, 1, 2, 2)])


@inline_kernel
def _invert(rr: float, gg: float, bb: float, rg: float, rb: float, gb: float) -> tuple:
    """The six entries of the inverse, then the density at no misfit."""
    first, fourth, fifth = gg * bb - gb * gb, rb * gb - rg * bb, rg * gb - rb * gg
    scale = 1 / (rr * first + rg * fourth + rb * fifth)
    return (
        first * scale,
        (rr * bb - rb * rb) * scale,
        (rr * gg - rg * rg) * scale,
        fourth * scale,
        fifth * scale,
        (rg * rb - rr * gb) * scale,
        _NORMALISER * np.sqrt(scale),
    )


@called_kernel
def _fit(
    red: float, green: float, blue: float, covariance: tuple, channel: float, level: float
) -> tuple:
    """A misfit's density, its weight in a robust fit, its pull, and the precision.

    `channel` is added to the variance of each channel, and `level` to that of brightness.
    """
    rr, gg, bb, rg, rb, gb, peak = _invert(
        covariance[0] + channel + level,
        covariance[1] + channel + level,
        covariance[2] + channel + level,
        covariance[3] + level,
        covariance[4] + level,
        covariance[5] + level,
    )
    pull = (
        rr * red + rg * green + rb * blue,
        rg * red + gg * green + gb * blue,
        rb * red + gb * green + bb * blue,
    )
    tail = 1 / (1 + (red * pull[0] + green * pull[1] + blue * pull[2]) / FREEDOM)
    return peak * tail**5, tail * (FREEDOM + 3) / FREEDOM, pull, (rr, gg, bb, rg, rb, gb)


@called_kernel
def _add(sums: tuple, weight: float, first: float, second: float, third: float) -> tuple:
    return sums[0] + weight * first, sums[1] + weight * second, sums[2] + weight * third


@inline_kernel
def _entries(packed: np.ndarray) -> tuple:
    return packed[0], packed[1], packed[2], packed[3], packed[4], packed[5]


@kernel
def score_regions(
    seen: np.ndarray,
    covariances: np.ndarray,
    expected: np.ndarray,
    candidates: np.ndarray,
    priors: np.ndarray,
    state_priors: np.ndarray,
    variances: np.ndarray,
    joint: np.ndarray,
    moments: np.ndarray,
) -> None:
    """Score each region's candidate patches in each state of light: lit, and shaded.

    Args:
        seen: (regions, states, 3) log colours, less each state's channel gains.
        covariances: (regions, states, 6).
        expected: (regions, K, 3) the candidates' log colours, before those gains.
        candidates: (regions, K) rows of the palette.
        priors: (regions, K); 0 for an empty place.
        state_priors: (regions, states).
        joint: Filled with (regions, K) prior times likelihood, over both states.
        moments: Filled with (regions, states, 15) sums weighted by `joint`: of the pull (3), the
            precision (6), and the pull's outer product (6).
    """
    places = candidates.shape[1]
    # Gathered first, and padded with empty places, so that the fits vectorise.
    lanes = -(-places // _LANES) * _LANES
    reds, greens, blues, channels = (
        np.zeros(lanes),
        np.zeros(lanes),
        np.zeros(lanes),
        np.zeros(lanes),
    )
    levels, chances, densities = np.zeros(lanes), np.zeros(lanes), np.zeros(lanes)
    for region in range(len(seen)):
        for place in range(places):
            chances[place], densities[place] = priors[region, place], 0
            row = np.uint64(candidates[region, place])
            reds[place], greens[place] = expected[region, place, 0], expected[region, place, 1]
            blues[place] = expected[region, place, 2]
            channels[place], levels[place] = variances[row, 0], variances[row, 1]
        for state in range(2):
            red, green, blue = (
                seen[region, state, 0],
                seen[region, state, 1],
                seen[region, state, 2],
            )
            covariance, share = _entries(covariances[region, state]), state_priors[region, state]
            pull_sum = (0.0, 0.0, 0.0)
            diagonal = across = squares = products = pull_sum
            for place in range(lanes):
                misfit = red - reds[place], green - greens[place], blue - blues[place]
                density, weight, (r, g, b), (rr, gg, bb, rg, rb, gb) = _fit(
                    misfit[0], misfit[1], misfit[2], covariance, channels[place], levels[place]
                )
                density *= chances[place] * share
                densities[place] += density
                weight *= density
                pull_sum = _add(pull_sum, weight, r, g, b)
                diagonal = _add(diagonal, weight, rr, gg, bb)
                across = _add(across, weight, rg, rb, gb)
                squares = _add(squares, weight, r * r, g * g, b * b)
                products = _add(products, weight, r * g, r * b, g * b)
            for entry, value in enumerate(pull_sum + diagonal + across + squares + products):
                moments[region, state, entry] = value
        for place in range(places):
            joint[region, place] = densities[place]


@kernel
def assemble(
    anchor: int,
    rows: np.ndarray,
    frame: tuple,
    model: tuple,
    covariance: np.ndarray,
    supports: np.ndarray,
    members: np.ndarray,
) -> None:
    """The likelihood ratios that its neighbours lend to a region being each of some patches.

    From the anchor outwards, each other patch of the object takes the neighbour that best matches
    its ratio of colours to the anchor's. That ratio hardly depends on the light.

    Args:
        frame: The regions' colours, noise, log sizes, neighbours and starts (see `Survey`); for
            each link, the prior of a sibling there and the cost of leaving it unexplained; and
            each region's density as something else, infinite if it is taken.
        model: The palette's log colours, then `Palette.family`.
        covariance: Of the ratio, beyond the two regions' noise.
        members: Filled, for each row, with the region of each of the object's patches; -1 for none.
    """
    colours, noise, sizes, neighbours, starts, links, otherwise = frame
    expected, siblings, shares, hidden, variances = model
    rr, gg, bb, rg, rb, gb = _entries(covariance)
    # The last assembly that each region joined, counted from 1.
    joined = np.zeros(len(otherwise))
    for place in range(len(rows)):
        row = np.uint64(rows[place])
        first, count = siblings[row, 0], siblings[row, 1] - siblings[row, 0]
        support = 1.0
        for patch in range(members.shape[1]):
            members[place, patch] = -1
        for sibling in range(first, first + count):
            support *= hidden[sibling] if sibling != rows[place] else 1
        members[place, rows[place] - first] = anchor
        joined[anchor] = place + 1
        while True:
            best, best_patch, best_region, unexplained = 1.0, -1, -1, 1.0
            for member in range(count):
                if members[place, member] < 0:
                    continue
                owner = members[place, member]
                for link in range(np.uint64(starts[owner]), np.uint64(starts[owner + 1])):
                    region = np.uint64(neighbours[link])
                    if joined[region] == place + 1 or not otherwise[region] < np.inf:
                        continue
                    unexplained *= links[link, 1]
                    if links[link, 0] < _NO_SIBLING:
                        continue
                    pair = (
                        rr + noise[region, 0] + noise[anchor, 0],
                        gg + noise[region, 1] + noise[anchor, 1],
                        bb + noise[region, 2] + noise[anchor, 2],
                        rg,
                        rb,
                        gb,
                    )
                    for patch in range(count):
                        if members[place, patch] >= 0:
                            continue
                        other = np.uint64(first + patch)
                        red = colours[region, 0] - colours[anchor, 0] - expected[other, 0]
                        green = colours[region, 1] - colours[anchor, 1] - expected[other, 1]
                        blue = colours[region, 2] - colours[anchor, 2] - expected[other, 2]
                        red, green = red + expected[row, 0], green + expected[row, 1]
                        blue += expected[row, 2]
                        if (red - green) ** 2 > _HOPELESS * (pair[0] + pair[1] - 2 * pair[3]):
                            continue
                        if (blue - green) ** 2 > _HOPELESS * (pair[2] + pair[1] - 2 * pair[5]):
                            continue
                        channel = variances[row, 0] + variances[other, 0]
                        gain = _fit(red, green, blue, pair, channel, 0.0)[0] / otherwise[region]
                        area = sizes[region] - sizes[anchor]
                        tail = 1 + ((area - shares[other] + shares[row]) / _SIBLING_AREAS) ** 2 / 4
                        gain *= (1 + (area / _STRANGER_AREAS) ** 2 / 4) / (tail**2 * np.sqrt(tail))
                        gain *= _STRANGER_AREAS / _SIBLING_AREAS * links[link, 0]
                        gain *= (1 - hidden[other]) / hidden[other]
                        if gain > best:
                            best, best_patch, best_region = gain, patch, neighbours[link]
            if best_patch < 0:
                supports[place] = support * unexplained
                break
            members[place, best_patch], joined[best_region] = best_region, place + 1
            support *= best


@kernel
def weigh_objects(
    anchor: int,
    rows: np.ndarray,
    weights: np.ndarray,
    labels: np.ndarray,
    frame: tuple,
    model: tuple,
    covariances: np.ndarray,
    members: np.ndarray,
    totals: np.ndarray,
) -> int:
    """Assemble a region's objects in several cases, each with its own covariance.

    Args:
        weights: (cases, rows) before the neighbours' support.
        labels: The palette's.
        members: (cases, rows, pieces), as `assemble` fills them.
        totals: Each object's supported weights are added here, by its id.

    Returns:
        The best assembly of the best object, as a flat index of `weights`.
    """
    supports = np.empty(weights.shape)
    for case in range(len(weights)):
        assemble(anchor, rows, frame, model, covariances[case], supports[case], members[case])
        for place in range(len(rows)):
            supports[case, place] *= weights[case, place]
            totals[labels[rows[place]]] += supports[case, place]
    label, best, most = 0, 0, 0.0
    for other in range(len(totals)):
        label = other if totals[other] > totals[label] else label
    for case in range(len(weights)):
        for place in range(len(rows)):
            if labels[rows[place]] == label and supports[case, place] > most:
                best, most = case * len(rows) + place, supports[case, place]
    return best


@kernel
def shortlist(
    regions: np.ndarray,
    cells: np.ndarray,
    table: tuple,
    frame: tuple,
    model: tuple,
    covariance: np.ndarray,
    members: np.ndarray,
    candidates: np.ndarray,
    supports: np.ndarray,
) -> None:
    """Keep these regions' best patches from the table, by P(patch | chroma) times their support."""
    starts, rows, probabilities = table
    lent, scores = np.empty(len(members)), np.empty(candidates.shape[1])
    for region in regions:
        start, end = starts[cells[region]], starts[cells[region] + 1]
        assemble(region, rows[start:end], frame, model, covariance, lent, members)
        kept = 0
        for entry in range(start, end):
            score = lent[entry - start] * probabilities[entry]
            if kept == scores.size and score <= scores[-1]:
                continue
            kept = min(kept + 1, scores.size)
            place = kept - 1
            while place > 0 and scores[place - 1] < score:
                scores[place] = scores[place - 1]
                candidates[region, place] = candidates[region, place - 1]
                supports[region, place] = supports[region, place - 1]
                place -= 1
            scores[place], supports[region, place] = score, lent[entry - start]
            candidates[region, place] = rows[entry]
