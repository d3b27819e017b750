"""What training tells the user."""

from dataclasses import dataclass

import numpy as np

from bayes_color.labels import UNKNOWN
from bayes_color.materials.training.validation import HeldOut

_INSEPARABLE = 0.1


@dataclass(frozen=True)
class TrainingReport:
    """How training went. Errors are cross-validated shares, from 0 to 1.

    Attributes:
        frames: How many frames were learned from.
        even_frames: The names of those that went into the SVD.
        held_out: What was held out: "frames" or "places".
        class_errors: By name, for each class that could be tested.
        inseparable: Pairs of classes that are often taken for each other, and how often.
        unknown_error: None if too few pixels are labelled 0.
    """

    frames: int
    even_frames: tuple[str, ...]
    held_out: str
    class_errors: dict[str, float]
    inseparable: tuple[tuple[str, str, float], ...]
    unknown_error: float | None

    @property
    def error(self) -> float | None:
        """The mean of the class errors; None if nothing could be held out."""
        return float(np.mean(list(self.class_errors.values()))) if self.class_errors else None

    def __str__(self) -> str:
        lines = [f"Frames learned from: {self.frames}"]
        if self.even_frames:
            lines[0] += f", of which {len(self.even_frames)} evenly lit went into the SVD"
        if self.error is None:
            return f"{lines[0]}\nThere are too few labels to cross-validate."
        lines.append(f"Cross-validated error, on {self.held_out} held out: {self.error:.1%}")
        lines += [f"  {name}: {error:.1%}" for name, error in self.class_errors.items()]
        if self.unknown_error is not None:
            lines.append(f"Cross-validated unknown error: {self.unknown_error:.1%}")
        lines += [
            f"Colour cannot separate {one} from {other} ({share:.0%} confused): "
            "merge them, or label more of each."
            for one, other, share in self.inseparable
        ]
        return "\n".join(lines)


def summarise(
    held: HeldOut, classes: tuple[str, ...], flagged: np.ndarray
) -> tuple[dict[str, float], tuple[tuple[str, str, float], ...], float | None]:
    """The class errors, the inseparable pairs and the unknown error."""
    known = held.truth != UNKNOWN
    counts = np.zeros((len(classes), len(classes)))
    np.add.at(counts, (held.truth[known] - 1, held.given[known] - 1), 1)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    errors = {name: float(1 - shares[k, k]) for k, name in enumerate(classes) if counts[k].any()}
    mutual = np.triu(shares + shares.T, 1) / 2
    pairs = tuple(
        (classes[one], classes[other], float(mutual[one, other]))
        for one, other in np.argwhere(mutual > _INSEPARABLE)
    )
    if not (held.has_unknown and known.any()):
        return errors, pairs, None
    return errors, pairs, float(flagged[known].mean() + 1 - flagged[~known].mean()) / 2
