"""What a camera model's shutter, iris and gain codes mean."""

import math
from typing import Annotated, Literal, NamedTuple

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, PlainSerializer, model_validator

Table = Literal["shutter", "iris", "gain"]
TABLES: tuple[Table, ...] = ("shutter", "iris", "gain")
SMALLEST_STEP = 1.1
"""Shutter speeds that are closer than this ratio count as one."""


def _read_code(code: object) -> object:
    if not isinstance(code, str):
        return code
    if not code.lower().startswith("0x"):
        raise ValueError("write codes in hexadecimal as 0x1B, or in decimal as 27")
    return int(code, 16)


_Code = Annotated[
    int,
    Field(ge=0, le=0xFFFF, strict=True),
    BeforeValidator(_read_code),
    PlainSerializer(lambda code: f"0x{code:02X}", when_used="json"),
]


class Exposure(NamedTuple):
    """The camera's codes for one picture. None where it has no such control."""

    shutter: int
    iris: int | None = None
    gain: int | None = None


class Profile(BaseModel):
    """A camera model. docs/camera.md describes each entry."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    name: str
    control: Literal["visca", "uvc"] = "visca"
    model_ids: tuple[_Code, ...] = ()
    assumed: tuple[Table, ...] = ()
    field_rate: float = Field(default=59.94, ge=1, le=240)
    delay: float = Field(default=0.05, ge=0, le=30)
    iris_delay: float = Field(default=0.25, ge=0, le=10)
    shutter: dict[_Code, Annotated[float, Field(ge=1, le=1e6)]] = {}
    iris: dict[_Code, Annotated[float, Field(ge=0.5, le=128)]] = {}
    gain: dict[_Code, Annotated[float, Field(ge=-24, le=72)]] = {}

    @model_validator(mode="after")
    def _has_shutter_speeds(self) -> "Profile":
        reads_its_own = self.control == "uvc" and not self.shutter
        if not reads_its_own and len(set(self.shutter.values())) < 2:
            raise ValueError("the shutter table needs at least two different speeds")
        return self

    def seconds(self, exposure: Exposure) -> float:
        """The exposure time."""
        return 1 / self.shutter[exposure.shutter]

    def f_number(self, exposure: Exposure) -> float:
        """The f-number, or 1 without an iris."""
        return 1.0 if exposure.iris is None else self.iris[exposure.iris]

    def linear_gain(self, exposure: Exposure) -> float:
        """The gain as a factor."""
        return 1.0 if exposure.gain is None else 10 ** (self.gain[exposure.gain] / 20)

    def sensitivity(self, exposure: Exposure) -> float:
        """What iris and gain multiply the light by."""
        return self.linear_gain(exposure) / self.f_number(exposure) ** 2

    def relative(self, exposure: Exposure) -> float:
        """What shutter, iris and gain together multiply the light by."""
        return self.seconds(exposure) * self.sensitivity(exposure)

    def shutter_codes(self, longest: float) -> list[int]:
        """The codes of distinct speeds no slower than `longest` seconds, fastest first."""
        codes: list[int] = []
        # Of two codes for one speed the higher is kept: a D30's code 0 differs between models.
        for code, speed in sorted(self.shutter.items(), key=lambda item: (-item[1], -item[0])):
            distinct = not codes or self.shutter[codes[-1]] / speed >= SMALLEST_STEP
            if distinct and speed * longest >= 0.999:
                codes.append(code)
        return codes

    def spread(self, codes: list[int], count: int) -> list[int]:
        """Up to `count` of these shutter codes, with both ends, as evenly spaced as they allow."""
        stops = [math.log2(self.shutter[code]) for code in codes]
        chosen = [0]
        for left in range(min(count, len(codes)) - 1, 0, -1):
            last = chosen[-1]
            target = stops[last] + (stops[-1] - stops[last]) / left
            free = range(last + 1, len(codes) - left + 1)
            chosen.append(min((abs(stops[index] - target), index) for index in free)[1])
        return [codes[index] for index in chosen]
