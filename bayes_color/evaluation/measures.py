"""Error measures for label images, pooled over frames."""

import numpy as np

from bayes_color.labels import UNKNOWN, UNLABELLED


class Confusion:
    """Counts pixels by true and given label. Pixels that are unlabelled in the truth are left out.

    Attributes:
        counts: (255, 256) pixels by true id and given id.
    """

    def __init__(self) -> None:
        self.counts = np.zeros((UNLABELLED, 256), np.int64)

    def add(self, truth: np.ndarray, given: np.ndarray) -> None:
        """Count one frame, or any selection of its pixels."""
        labelled = truth != UNLABELLED
        pairs = truth[labelled].astype(np.intp) * 256 + given[labelled]
        self.counts += np.bincount(pairs, minlength=self.counts.size).reshape(self.counts.shape)

    def iou(self, label: int) -> float:
        """A class's intersection over union."""
        both = self.counts[label, label]
        return float(both / (self.counts[label].sum() + self.counts[:, label].sum() - both))

    def mean_iou(self) -> float:
        """The mean IoU over the labels in the truth, 0 included; NaN if nothing is labelled.

        "Cannot tell" is wrong: it lowers the IoU of the pixel's true label.
        """
        labels = np.flatnonzero(self.counts.any(axis=1))
        return float(np.mean([self.iou(label) for label in labels])) if len(labels) else np.nan

    def class_errors(self) -> dict[int, float]:
        """For each known class in the truth, the share of its pixels given any other label."""
        totals = self.counts.sum(axis=1)
        known = (int(label) for label in np.flatnonzero(totals) if label != UNKNOWN)
        return {label: float(1 - self.counts[label, label] / totals[label]) for label in known}

    def error(self) -> float:
        """The mean of the class errors."""
        return float(np.mean(list(self.class_errors().values())))

    def unknown_missed(self) -> float:
        """The share of truly unknown pixels that were not flagged."""
        return float(1 - self.counts[UNKNOWN, UNKNOWN] / self.counts[UNKNOWN].sum())

    def has_unknown(self) -> bool:
        """Whether the truth has both known and unknown pixels."""
        return bool(self.counts[UNKNOWN].any() and self.counts[1:].any())

    def known_flagged(self) -> float:
        """The share of known pixels that were flagged as unknown."""
        return float(self.counts[1:, UNKNOWN].sum() / self.counts[1:].sum())

    def unknown_error(self) -> float:
        """The mean of the two ways to be wrong about the unknown."""
        return (self.unknown_missed() + self.known_flagged()) / 2
