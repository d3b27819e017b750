"""All that is learned from boxes, and its form in a file."""

import functools
import io
import zipfile
import zlib
from dataclasses import dataclass

import numpy as np

from bayes_color.appearance import Backbone
from bayes_color.appearance.evidence import Calibration, Evidence
from bayes_color.appearance.storage import from_arrays, to_arrays
from bayes_color.errors import InputError
from bayes_color.objects.attention.contrast_table import ContrastTable
from bayes_color.objects.database import ObjectDatabase
from bayes_color.objects.windows.evidence import (
    AppearanceEvidence,
    LayoutEvidence,
    SizeEvidence,
    Windows,
)

SOURCES = ("appearance", "colour layout", "colour", "size")
"""The sources of evidence, in the order of `Calibration.weights`."""


@dataclass(frozen=True, eq=False)
class WindowModel:
    """Attention, evidence and calibration for classes 1, 2, ...

    Attributes:
        most_boxes: The most objects that a teaching frame held.
        backbone: None if it was taught on colour alone.
    """

    table: ContrastTable
    layout: LayoutEvidence
    appearance: AppearanceEvidence
    size: SizeEvidence
    calibration: Calibration
    most_boxes: int
    backbone: Backbone | None = None

    @property
    def classes(self) -> int:
        """How many classes it knows."""
        return len(self.calibration.biases)

    def log_likelihoods(self, windows: Windows, colour: np.ndarray) -> np.ndarray:
        """(n, classes, sources) the evidence on some windows, in the order of `SOURCES`.

        `colour` is that of `ColourEvidence`, which the database gives.
        """
        sources: tuple[Evidence[Windows], ...] = self.appearance, self.layout, self.size
        appearance, layout, size = (one.log_likelihoods(windows) for one in sources)
        return np.dstack(np.broadcast_arrays(appearance, layout, colour, size))

    def to_bytes(self) -> bytes:
        """A NumPy archive of plain arrays."""
        file = io.BytesIO()
        np.savez_compressed(file, **dict(to_arrays(self)))
        return file.getvalue()

    @classmethod
    @functools.lru_cache(1)
    def from_bytes(cls, content: bytes) -> "WindowModel":
        """The inverse of `to_bytes`. The archive's checksums catch any damage."""
        try:
            with np.load(io.BytesIO(content)) as archive:
                model = from_arrays(cls, archive)
            if len(model.calibration.weights) != len(SOURCES):
                raise ValueError("it has other sources of evidence")
            return model
        except (zipfile.BadZipFile, zlib.error, ValueError, EOFError, KeyError, OSError) as error:
            raise InputError(f"the entry 'learned' is damaged ({error}); acquire again") from None


def learned_model(database: ObjectDatabase) -> WindowModel | None:
    """What a database learned from boxes, if anything. Raises `InputError` if it does not fit."""
    model = WindowModel.from_bytes(database.learned) if database.learned else None
    for known in database.objects:
        if model and (known.learned_as or 0) > model.classes:
            raise InputError(f"'{known.name}': learned_as is at most {model.classes}")
    return model
