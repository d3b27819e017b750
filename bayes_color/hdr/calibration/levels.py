"""The range of codes that a camera really uses."""

from collections.abc import Sequence

import numpy as np

from bayes_color.hdr.samples import PixelSamples

VIDEO_BLACK, VIDEO_WHITE = 16, 235

# Fewer values at a code may be hot pixels.
_FEWEST = 30


def bits_in_use(samples: Sequence[PixelSamples]) -> int:
    """The smallest usual depth that holds the codes of uint16 frames."""
    highest = max(int(bracket.codes.max()) for bracket in samples)
    if samples[0].codes.dtype == np.uint8:
        return 16
    return next(bits for bits in (8, 10, 12, 14, 16) if highest < 2**bits)


def floor_code(samples: Sequence[PixelSamples]) -> int:
    """The code at which dark values pile up because they are cut off; 0 if they do not."""
    counts = _histogram(samples)
    lowest, *above = np.flatnonzero(counts)[:2]
    return int(lowest) if counts[lowest] >= max(_FEWEST, counts[above].sum() / 2) else 0


def fog_code(samples: Sequence[PixelSamples], top_code: int) -> int:
    """The code up to which values are fog, if that differs between the channels, as on film; or 0.

    The three then share no toe, so fog is treated as a floor.
    """
    codes = max(samples, key=lambda bracket: np.ptp(np.log(bracket.exposures))).codes
    brightness = codes.sum(axis=(0, 1))
    darkest = codes[:, :, brightness <= np.percentile(brightness, 25)]
    fog, level = np.median(darkest[:3], axis=2), top_code / 255
    is_fog = len(codes) > 3 and np.ptp(fog, axis=0).max() <= level and np.ptp(fog[0]) > 2 * level
    return round(fog.max() + 2 * level) if is_fog else 0


def highest_code(samples: Sequence[PixelSamples]) -> int:
    """The highest code but for a few strays."""
    from_top = np.cumsum(_histogram(samples)[::-1])
    return len(from_top) - 1 - int(np.searchsorted(from_top, min(_FEWEST, from_top[-1])))


def clip_and_white(samples: Sequence[PixelSamples], top_code: int) -> tuple[float, float]:
    """The lowest code that a clipped value reaches, and the usual one.

    Noise and compression blur the plateau, and many cameras put it below the top code.
    A value must be clipped if a clearly shorter exposure was already at the top.
    """
    highest = highest_code(samples)
    clipped = np.concatenate([_surely_clipped(bracket, highest) for bracket in samples])
    # The longest exposure alone may have reached a plateau, and nothing above it is known.
    return find_plateau(clipped, highest, top_code) or (0.95 * highest, highest)


def find_plateau(clipped: np.ndarray, highest: float, top_code: int) -> tuple[float, float] | None:
    """`clip_and_white` from codes that must be clipped; None if they are too few."""
    # The rest are moving objects.
    clipped = np.sort(clipped[clipped > 0.88 * highest], kind="stable")
    if len(clipped) < _FEWEST:
        return None
    lowest, low, plateau = (
        float(clipped[len(clipped) * percent // 100]) for percent in (2, 15, 50)
    )
    # For Gaussian noise both are four deviations. Flickering lamps can make the first too large.
    level = top_code / 255
    return plateau - max(
        min(2 * (plateau - lowest), 4 * (plateau - low) + 6 * level), level
    ), plateau


def is_limited_range(samples: Sequence[PixelSamples], top_code: int) -> bool:
    """Whether the codes keep to video's 16 to 235, and pile up at one of those ends."""
    counts = _histogram(samples)
    levels = np.rint(np.arange(len(counts)) * 255 / top_code).astype(int)
    shares = np.bincount(levels, counts, 256) / counts.sum()
    outside = shares[: VIDEO_BLACK - 8].sum() + shares[VIDEO_WHITE + 9 :].sum()
    piled = shares[VIDEO_WHITE] > 3 * shares[VIDEO_WHITE - 8] + 1e-3 or (
        shares[VIDEO_BLACK] > 3 * shares[VIDEO_BLACK + 8] + 1e-3
    )
    return bool(outside < 1e-4 and piled)


def _histogram(samples: Sequence[PixelSamples]) -> np.ndarray:
    return np.bincount(np.concatenate([bracket.codes.ravel() for bracket in samples]))


def _surely_clipped(samples: PixelSamples, highest: int) -> np.ndarray:
    codes = samples.codes
    is_clipped = np.zeros(codes.shape, bool)
    for a, b in samples.pairs(reach=3):
        # Stated times may be wrong, so the mid-tones must show the step.
        middle = (codes[a] > 0.2 * highest) & (codes[a] < 0.7 * highest)
        if not middle.any() or codes[b][middle].mean() > 1.2 * codes[a][middle].mean():
            is_longer = samples.exposures[b] > 1.5 * samples.exposures[a]
            is_clipped[b] |= is_longer & (codes[a] > 0.95 * highest)
    return codes[is_clipped]
