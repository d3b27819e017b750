"""The colour database: objects, their patches, and each patch's colour under each light."""

import base64
import difflib
from collections import Counter
from collections.abc import Sequence
from typing import Annotated

import numpy as np
import pydantic

from bayes_color.errors import InputError
from bayes_color.hdr import CameraModel
from bayes_color.limits import MAX_CLASSES

MAX_PATCHES, MAX_PIECES = 8, 16
"""Of one object. Pieces past the limit are not looked for."""
MAX_ILLUMINANTS = 64
MAX_BACKGROUND_PATCHES = MAX_PATCHES * MAX_ILLUMINANTS

Name = Annotated[str, pydantic.Field(min_length=1, max_length=200)]
Fraction = Annotated[float, pydantic.Field(ge=0, le=1)]
Vertex = tuple[Fraction, Fraction, Annotated[float, pydantic.Field(ge=1e-9, le=1e9)]]
"""Chromaticity r = R / (R + G + B), g likewise, and brightness relative to the surroundings."""


class _Entry(pydantic.BaseModel):
    # A name such as 7 reads as a number in YAML.
    model_config = pydantic.ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True
    )


class Patch(_Entry):
    """An area of one colour. Its vertices span a convex polygon in the chromatic plane.

    Attributes:
        share: How much of the object it covers.
        pieces: The number of separate areas that have this colour, as in a striped cone.
        noise: The deviations of r and g about a vertex, and their correlation.
        shading: The deviation of log brightness.
        vertices: Its colour under each light that it was taught under.
    """

    share: Annotated[float, pydantic.Field(gt=0, le=1)] = 1.0
    pieces: Annotated[int, pydantic.Field(ge=1, le=MAX_PIECES)] = 1
    noise: tuple[Fraction, Fraction, Annotated[float, pydantic.Field(gt=-1, lt=1)]] = (
        0.01,
        0.01,
        0.0,
    )
    shading: Annotated[float, pydantic.Field(ge=0, le=10)] = 0.2
    vertices: Annotated[dict[Name, Vertex], pydantic.Field(min_length=1)]

    @pydantic.field_validator("vertices")
    @classmethod
    def _check_chromaticities(cls, vertices: dict[str, Vertex]) -> dict[str, Vertex]:
        for light, (r, g, _) in vertices.items():
            if r + g > 1.001:
                raise ValueError(f"r + g is {r + g:.3f} under '{light}'; it cannot exceed 1")
        return vertices

    def colour(self, light: str) -> np.ndarray:
        """Linear RGB under a light that it was taught under."""
        r, g, brightness = self.vertices[light]
        return 3 * brightness * np.array([r, g, max(1 - r - g, 0)])


class KnownObject(_Entry):
    """A named collection of patches.

    One that has none, and no learned appearance, keeps its id and is never found.

    Attributes:
        learned_as: Its class, from 1, in the database's `learned` model.
        threshold: The least probability at which it is reported.
    """

    name: Name
    learned_as: Annotated[int, pydantic.Field(ge=1, le=MAX_CLASSES)] | None = None
    threshold: Fraction | None = None
    patches: Annotated[tuple[Patch, ...], pydantic.Field(max_length=MAX_PATCHES)] = ()


class ObjectDatabase(_Entry):
    """All that is known about the objects.

    Attributes:
        illuminants: The names of the canonical lights.
        objects: Those of ids 1, 2, ...
        background: Patches that were seen around the objects.
        camera: The model that the colours were measured through.
        trained_on: Fingerprints of the frames that it was taught from.
        learned: What was learned from boxes, as `WindowModel.to_bytes` gives it.
    """

    illuminants: Annotated[tuple[Name, ...], pydantic.Field(max_length=MAX_ILLUMINANTS)] = ()
    objects: Annotated[tuple[KnownObject, ...], pydantic.Field(max_length=MAX_CLASSES)] = ()
    background: Annotated[tuple[Patch, ...], pydantic.Field(max_length=MAX_BACKGROUND_PATCHES)] = ()
    camera: CameraModel = pydantic.Field(default_factory=CameraModel.srgb)
    trained_on: tuple[str, ...] = ()
    learned: bytes | None = pydantic.Field(default=None, repr=False, exclude=True)

    @pydantic.field_validator("learned", mode="before")
    @classmethod
    def _decode(cls, value: object) -> object:
        return base64.b64decode(value) if isinstance(value, str) else value

    @pydantic.model_validator(mode="after")
    def _check_names(self) -> "ObjectDatabase":
        for kind, names in (("object", self.names), ("illuminant", self.illuminants)):
            for name, count in Counter(names).items():
                if count > 1:
                    raise ValueError(f"the {kind} '{name}' is listed {count} times")
        owners = [(known.name, known.patches) for known in self.objects]
        for owner, patches in (*owners, ("background", self.background)):
            stray = {light for patch in patches for light in patch.vertices} - {*self.illuminants}
            if stray:
                raise ValueError(f"'{owner}' uses the light '{min(stray)}': add it to illuminants")
        classes: dict[int, str] = {}
        for known in filter(lambda known: known.learned_as, self.objects):
            if not self.learned:
                raise ValueError(f"'{known.name}' has learned_as, but there is no entry 'learned'")
            if (other := classes.setdefault(known.learned_as or 0, known.name)) != known.name:
                raise ValueError(f"'{other}' and '{known.name}' have the same learned_as")
        return self

    @property
    def names(self) -> tuple[str, ...]:
        """The names of ids 1, 2, ..."""
        return tuple(known.name for known in self.objects)


def check_known(names: Sequence[str], known: Sequence[str], kind: str) -> None:
    """Refuse a name that the database lacks, and suggest those that it has."""
    for name in names:
        if name not in known:
            choices = known if len(known) <= 20 else difflib.get_close_matches(name, known, 5, 0)
            offer = "it has" if choices is known else "the nearest are"
            raise InputError(f"the database has no {kind} '{name}'; {offer}: {', '.join(choices)}")
