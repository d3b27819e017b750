"""The recognition stage's parameters, and the library's objects that they describe."""

from collections.abc import Collection
from typing import Any, Literal

from pydantic import Field

from bayes_color import io
from bayes_color.io.formats.images import read_mask
from bayes_color.io.models import recorded_camera
from bayes_color.materials import MaterialOptions
from bayes_color.objects import Search
from bayes_color.recognition import Recognizer, Stream
from bayes_color.recognition.stream import ADAPT_HOURS
from bayes_color.recognition.stream.events import EventRules
from bayes_color.recognition.stream.freeze import FROZEN_SECONDS
from bayes_color.recognition.stream.zones import Zone
from bayes_color.settings.models import FilePath, ModelSettings
from bayes_color.settings.priors import parse_weights


class RecognitionSettings(ModelSettings):
    """All but `input` may change while the node runs."""

    input: Literal["auto", "radiance", "image", "compressed", "ffmpeg", "foxglove"] = Field(
        "auto", description="The topic to read; auto: the first on which a frame arrives"
    )
    material_priors: list[str] = Field([], description="Factors on p(material): NAME=WEIGHT")
    light_priors: list[str] = Field(
        [], description="Factors on p(light): NAME=WEIGHT, or NAME@FROM-TO=WEIGHT in local hours"
    )
    only: list[str] = Field([], description="The objects that may occur; empty: all")
    illuminants: list[str] = Field(
        [], description="The canonical lights that may occur; empty: all"
    )
    mask: FilePath = Field("", description="An image, white where to search for objects")
    where: str = Field("", description="Search for this object alone")
    n_best: int = Field(0, ge=0, description="Stop after this many objects; 0: all")
    min_probability: float = Field(
        -1.0, ge=-1, le=1, description="The least to report; below 0: each object's own threshold"
    )
    time_budget: float = Field(0.0, ge=0, description="Seconds to search a frame for; 0: no limit")
    draw_attention: bool = Field(False, description="Draw attention's path in labels/overlay")
    colours: list[str] = Field(
        [], description="Materials' colours in labels/overlay: NAME=COLOUR, in hex or a CSS name"
    )
    zones: list[str] = Field(
        [], description="Where events count, each 'NAME: x,y x,y x,y' in pixels; empty: everywhere"
    )
    min_area: int = Field(EventRules.min_area, ge=0, description="The fewest pixels for an event")
    max_area: int = Field(EventRules.max_area, ge=0, description="The most; 0: no limit")
    appear_seconds: float = Field(
        EventRules.appear_seconds, ge=0, description="How long a thing stays before it has appeared"
    )
    leave_seconds: float = Field(
        EventRules.leave_seconds, ge=0, description="How long it is unseen before it has left"
    )
    adapt_hours: float = Field(
        ADAPT_HOURS, ge=0, description="The time constant of the site map's adaptation; 0: none"
    )
    frozen_seconds: float = Field(
        -1.0,
        description="How long a picture may repeat exactly; 0: for ever; "
        "below 0: 1, or 0 with use_sim_time",
    )

    def patience_with_repeats(self, is_simulated: bool) -> float:
        """`Stream.frozen_seconds`. A simulated robot at rest sees the very same picture."""
        if self.frozen_seconds >= 0:
            return self.frozen_seconds
        return 0.0 if is_simulated else FROZEN_SECONDS

    def load_recognizer(
        self, current: Recognizer | None = None, changed: Collection[str] = (), **settings: Any
    ) -> Recognizer:
        """Read the model files and the mask. Those of `current` are kept unless `changed`."""

        def read(name: str, load: Any, kept: Any) -> Any:
            path = getattr(self, name)
            return kept if current and name not in changed else load(path) if path else None

        options = MaterialOptions(
            material_priors=parse_weights(self.material_priors),
            light_priors=parse_weights(self.light_priors),
            hour=settings.pop("hour", None),
        )
        search = Search(
            objects=tuple(self.only),
            illuminants=tuple(self.illuminants),
            mask=read("mask", read_mask, current and current.search.mask),
            where=self.where or None,
            n_best=self.n_best,
            min_probability=self.min_probability if self.min_probability >= 0 else None,
            time_budget=self.time_budget,
        )
        if current and not {"scene", "objects", "camera"} & set(changed):
            return current.with_settings(options, search)
        scene = read("scene", io.load_scene, current and current.scene)
        objects = read("objects", io.load_objects, current and current.objects)
        recognizer = Recognizer(scene, objects, options=options, search=search, **settings)
        if self.camera:
            recognizer.check_camera(recorded_camera(self.camera).id)
        return recognizer

    def new_stream(self, recognizer: Recognizer) -> Stream:
        """A stream with these settings, on a real camera's frames."""
        patience = self.patience_with_repeats(is_simulated=False)
        return Stream(recognizer, self.event_rules(), self.adapt_hours, patience)

    def event_rules(self) -> EventRules:
        """What is worth an event."""
        zones = tuple(map(Zone.parse, self.zones))
        return EventRules(
            zones, self.min_area, self.max_area, self.appear_seconds, self.leave_seconds
        )
