"""Pixel classifiers from other libraries, scored generously.

Each is trained on the same labels as we are, with and without a colour constancy step. Its
smoothing and its unknown threshold are then picked on the test answers.
"""

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
from skimage.feature import multiscale_basic_features
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.metrics import roc_curve
from sklearn.mixture import GaussianMixture

from bayes_color.evaluation.measures import Confusion
from bayes_color.io.dataset import Dataset
from bayes_color.io.formats.images import read_photo
from bayes_color.labels import UNKNOWN, UNLABELLED

Photos = Sequence[tuple[np.ndarray, np.ndarray]]
"""Pairs of a uint8 RGB photo and its label image."""
BOXES = (1, 3, 7, 15, 31)
BOUNDARY_PIXELS = 5
_PIXELS_PER_CLASS = 12_000


def labelled_photos(root: Path) -> Photos:
    """A data set of photos, as the camera saved them."""
    dataset = Dataset(root)
    return [(read_photo(dataset.paths[frame.name]), frame.labels) for frame in dataset]


def near_boundary(labels: np.ndarray) -> np.ndarray:
    """The pixels within `BOUNDARY_PIXELS` of another label, 0 included."""
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * BOUNDARY_PIXELS + 1,) * 2)
    highest = cv2.dilate(np.where(labels == UNLABELLED, 0, labels).astype(np.uint8), disc)
    return (highest != cv2.erode(labels, disc)) & (labels != UNLABELLED)


def as_taken(photo: np.ndarray) -> np.ndarray:
    """No colour constancy: RGB from 0 to 1."""
    return photo.astype(np.float32) / 255


def grey_world(photo: np.ndarray) -> np.ndarray:
    """Each channel scaled to the same mean."""
    return photo * (0.4 / np.maximum(cv2.mean(photo)[:3], 1)).astype(np.float32)


def white_patch(photo: np.ndarray) -> np.ndarray:
    """Each channel scaled by its 99th percentile."""
    return photo / np.maximum(np.percentile(photo, 99, axis=(0, 1)), 1).astype(np.float32)


class Peer:
    """A classifier of pixels. `scores` are densities or probabilities, a column for each class."""

    def features(self, image: np.ndarray) -> np.ndarray:
        return image

    def fit(self, features: np.ndarray, labels: np.ndarray) -> None:
        self.model.fit(features, labels)

    def scores(self, features: np.ndarray) -> np.ndarray:
        return self.model.predict_proba(features)


class BackProjection(Peer):
    """OpenCV's hue-saturation histograms."""

    _AXES = ([0, 1], [0, 360, 0, 1.001])

    def features(self, image: np.ndarray) -> np.ndarray:
        return cv2.cvtColor(image, cv2.COLOR_RGB2HSV)

    def fit(self, features: np.ndarray, labels: np.ndarray) -> None:
        channels, ranges = self._AXES
        groups = (features[labels == label][None] for label in np.unique(labels))
        counts = (cv2.calcHist([group], channels, None, [30, 32], ranges) for group in groups)
        self.histograms = [count / count.sum() for count in counts]

    def scores(self, features: np.ndarray) -> np.ndarray:
        channels, ranges = self._AXES
        image = [features[None]]
        return np.stack(
            [cv2.calcBackProject(image, channels, h, ranges, 1)[0] for h in self.histograms], 1
        )


class Gaussian(Peer):
    """scikit-learn's QDA on RGB."""

    def __init__(self) -> None:
        self.model = QuadraticDiscriminantAnalysis(reg_param=1e-5, tol=1e-9)

    def scores(self, features: np.ndarray) -> np.ndarray:
        # The public methods normalise, and an outlier test needs the densities themselves.
        return np.exp(self.model._decision_function(features.astype(np.float64)))


class Mixture(Peer):
    """Five Gaussians in RGB for each class."""

    def fit(self, features: np.ndarray, labels: np.ndarray) -> None:
        self.models = [
            GaussianMixture(5, reg_covar=1e-5, random_state=0).fit(features[labels == label])
            for label in np.unique(labels)
        ]

    def scores(self, features: np.ndarray) -> np.ndarray:
        logs = np.stack([model.score_samples(features) for model in self.models], axis=1)
        return np.exp(logs.astype(np.float64))


class Boosting(Peer):
    """Gradient-boosted trees on RGB and chromaticity."""

    def __init__(self) -> None:
        self.model = HistGradientBoostingClassifier(
            learning_rate=0.25, max_iter=30, class_weight="balanced", random_state=0
        )

    def features(self, image: np.ndarray) -> np.ndarray:
        return np.dstack([image, image / (image.sum(axis=2, keepdims=True) + 1e-3)])


class TextureForest(Peer):
    """As in ilastik: 30 trees of depth 12 on scikit-image's multiscale features."""

    def __init__(self) -> None:
        self.model = RandomForestClassifier(
            30, max_depth=12, class_weight="balanced", random_state=0, n_jobs=-1
        )

    def features(self, image: np.ndarray) -> np.ndarray:
        return multiscale_basic_features(image, sigma_min=1, sigma_max=4, channel_axis=-1)


COLOUR_PEERS = {
    "back-projection": BackProjection,
    "Gaussian": Gaussian,
    "mixture": Mixture,
    "boosting": Boosting,
}
PEERS = COLOUR_PEERS | {"texture forest": TextureForest}


@dataclass(frozen=True)
class Errors:
    """Shares from 0 to 1; NaN where the test labels cannot give one."""

    error: float
    boundary_error: float
    unknown_error: float


class TrainedPeer:
    """A peer trained on labelled photos. With `background`, label 0 is a class too."""

    def __init__(
        self,
        kind: type[Peer],
        photos: Photos,
        normalise: Callable[[np.ndarray], np.ndarray] = as_taken,
        background: bool = True,
    ) -> None:
        self.peer, self.normalise = kind(), normalise
        rng = np.random.default_rng(0)
        pieces = [piece for photo in photos for piece in self._pieces(*photo, reach=0)]
        features = np.concatenate([piece[ids != UNLABELLED] for piece, ids, _ in pieces])
        labels = np.concatenate([ids[ids != UNLABELLED] for _, ids, _ in pieces])
        self.labels = np.unique(labels if background else labels[labels != UNKNOWN])
        chosen = np.concatenate(
            [rng.permutation(np.flatnonzero(labels == k))[:_PIXELS_PER_CLASS] for k in self.labels]
        )
        self.peer.fit(features[chosen], labels[chosen])

    def mean_iou(self, photos: Photos) -> float:
        """The highest mean IoU that any smoothing gives."""
        confusions = {box: Confusion() for box in BOXES}
        for photo, truth in photos:
            features = self.peer.features(self.normalise(photo))
            scores = self.peer.scores(features.reshape(truth.size, -1)).reshape(*truth.shape, -1)
            for box, confusion in confusions.items():
                confusion.add(truth, self.labels[cv2.blur(scores, (box, box)).argmax(axis=2)])
        return max(confusion.mean_iou() for confusion in confusions.values())

    def errors(self, photos: Photos) -> Errors:
        """The lowest errors that any smoothing and any threshold give."""
        known = self.labels != UNKNOWN
        whole, boundary = ({box: Confusion() for box in BOXES} for _ in range(2))
        familiarity: dict[int, list[np.ndarray]] = {box: [] for box in BOXES}
        is_known = []
        for photo in photos:
            for features, truth, needed in self._pieces(*photo, reach=BOXES[-1] // 2):
                scores = np.zeros((*truth.shape, len(self.labels)))
                scores[needed] = self.peer.scores(features[needed])
                posterior = scores[..., known] + 1e-300
                posterior = (posterior / posterior.sum(axis=2, keepdims=True)).astype(np.float32)
                best = np.log(scores[..., known].max(axis=2) + 1e-6)
                if not known.all():
                    best = scores[..., known].sum(axis=2) / (scores.sum(axis=2) + 1e-300)
                edge, labelled = near_boundary(truth), truth != UNLABELLED
                is_known.append(truth[labelled][::7] != UNKNOWN)
                for box in BOXES:
                    smooth = cv2.blur(posterior, (box, box)).reshape(posterior.shape)
                    given = self.labels[known][smooth.argmax(axis=2)]
                    whole[box].add(truth, given)
                    boundary[box].add(truth[edge], given[edge])
                    familiarity[box].append(cv2.blur(best, (box, box))[labelled][::7])
        return Errors(
            min(confusion.error() for confusion in whole.values()),
            min(c.error() if c.class_errors() else np.nan for c in boundary.values()),
            min(_unknown_error(is_known, values) for values in familiarity.values()),
        )

    def _pieces(
        self, photo: np.ndarray, labels: np.ndarray, reach: int
    ) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """Features, labels and the pixels within reach of a label, around each labelled area."""
        image = self.normalise(photo)
        labelled = (labels != UNLABELLED).astype(np.uint8)
        needed = cv2.dilate(labelled, np.ones((2 * reach + 1,) * 2, np.uint8))
        # The widest texture filter reaches 12 pixels further.
        count, areas, boxes, _ = cv2.connectedComponentsWithStats(
            cv2.dilate(needed, np.ones((25, 25), np.uint8))
        )
        for area in range(1, count):
            x, y, width, height = boxes[area, :4]
            crop = np.s_[y : y + height, x : x + width]
            inside = areas[crop] == area
            yield (
                self.peer.features(np.ascontiguousarray(image[crop])),
                np.where(inside, labels[crop], UNLABELLED).astype(np.uint8),
                inside & (needed[crop] > 0),
            )


def best_errors(
    kind: type[Peer],
    train: Photos,
    tests: Sequence[Photos],
    normalisers: Sequence[Callable[[np.ndarray], np.ndarray]] = (as_taken, grey_world),
) -> list[Errors]:
    """For each test set, the lowest of each error over the peer's variants."""
    peers = [TrainedPeer(kind, train, normalise) for normalise in normalisers]
    return [
        Errors(*np.min([list(vars(peer.errors(test)).values()) for peer in peers], axis=0).tolist())
        for test in tests
    ]


def fixed_camera_errors(train: Photos, test: Photos) -> Errors:
    """Peers that know what is usual at each pixel of a fixed view.

    The forest also gets the features of the median frame. The unknown is the better of the
    difference from that frame and OpenCV's MOG2, with its shadows left out.
    """
    usual = np.median([grey_world(photo) for photo, _ in train], axis=0)
    forest = TrainedPeer(TextureForest, train, lambda photo: np.dstack([grey_world(photo), usual]))
    mixture = cv2.createBackgroundSubtractorMOG2(len(train))
    for photo, _ in train:
        mixture.apply(cv2.convertScaleAbs(grey_world(photo), alpha=255))
    is_known, familiarity = [], defaultdict(list)
    for photo, truth in test:
        image, labelled = grey_world(photo), truth != UNLABELLED
        ratio = np.log((image + 0.02) / (usual + 0.02))
        changes = (
            np.linalg.norm(ratio, axis=2),
            ratio.std(axis=2),
            np.float32(mixture.apply(cv2.convertScaleAbs(image, alpha=255), None, 0) == 255),
        )
        is_known.append(truth[labelled][::7] != UNKNOWN)
        for (kind, change), box in itertools.product(enumerate(changes), BOXES):
            familiarity[kind, box].append(-cv2.blur(change, (box, box))[labelled][::7])
    unknown_error = min(_unknown_error(is_known, values) for values in familiarity.values())
    errors = forest.errors(test)
    return replace(errors, unknown_error=min(unknown_error, errors.unknown_error))


def _unknown_error(is_known: list[np.ndarray], familiarity: list[np.ndarray]) -> float:
    truth = np.concatenate(is_known)
    if truth.all():
        return np.nan
    missed, kept, _ = roc_curve(truth, np.concatenate(familiarity))
    return float(np.min(missed + 1 - kept) / 2)
