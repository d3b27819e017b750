"""Message types, and messages to and from bytes."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from rosbags.interfaces import Nodetype
from rosbags.serde import SerdeError
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from bayes_color.errors import InputError
from bayes_color.hdr import Bracket
from bayes_color.io.bags.storage import DamageError, Message, decompress
from bayes_color.io.messages.images import image_fields
from bayes_color.io.messages.video import PACKET_TYPES
from bayes_color.io.share import share_folder

_STORES = {"cdr": Stores.ROS2_JAZZY, "ros1": Stores.ROS1_NOETIC}
_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"


@functools.cache
def typestore(encoding: str = "cdr") -> Typestore:
    """The standard types and ours. Humble's bags hold no definitions, so none are read."""
    store = get_typestore(_STORES[encoding])
    ours: dict[str, Any] = {}
    for path in share_folder("msg").glob("*.msg"):
        ours |= get_types_from_msg(path.read_text("utf-8"), f"bayes_color/msg/{path.stem}")
    for name, definition in PACKET_TYPES.items():
        ours |= get_types_from_msg(definition, name)
    store.register(ours)
    return store


def deserialize(message: Message) -> Any:
    """A message with its fields, as a node would receive it."""
    _, type_name, encoding = message.topic
    if encoding not in _STORES:
        raise InputError(f"its encoding '{encoding}' is neither cdr nor ros1")
    store, data = typestore(encoding), message.data
    try:
        if encoding == "ros1":
            return store.deserialize_ros1(data, type_name)
        if data.startswith(_ZSTD_MAGIC):
            data = decompress(data, "zstd")
        return store.deserialize_cdr(memoryview(data), type_name)
    except (SerdeError, DamageError):
        raise InputError(f"the message is damaged, or not a {type_name}") from None


class Package:
    """Stands in for a package's generated ``msg`` module: fields that are left out are empty."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, type_name: str) -> Callable[..., Any]:
        return functools.partial(_build, f"{self._name}/msg/{type_name}")


def header_at(nanoseconds: int, frame_id: str) -> Any:
    """A std_msgs/Header."""
    sec, nanosec = divmod(nanoseconds, 10**9)
    stamp = Package("builtin_interfaces").Time(sec=sec, nanosec=nanosec)
    return Package("std_msgs").Header(stamp=stamp, frame_id=frame_id)


def image_message(pixels: np.ndarray, header: Any) -> Any:
    """A label image, an RGB picture or floats as a sensor_msgs/Image."""
    data = pixels.reshape(-1).view(np.uint8)
    return Package("sensor_msgs").Image(header=header, data=data, **image_fields(pixels))


def bracket_message(bracket: Bracket, header: Any) -> Any:
    """A bayes_color/ExposureBracket."""
    images = [image_message(frame, header) for frame in bracket.frames]
    settings = {name: getattr(bracket, name) for name in ("exposure_times", "gains", "f_numbers")}
    return Package("bayes_color").ExposureBracket(header=header, images=images, **settings)


def _build(type_name: str, /, **values: Any) -> Any:
    store = typestore()
    for name, (kind, detail) in store.fielddefs[type_name][1]:
        values[name] = _field(kind, detail, values.get(name))
    return store.types[type_name](**values)


def _field(kind: Nodetype, detail: Any, value: Any) -> Any:
    if kind == Nodetype.NAME:
        return _build(detail) if value is None else value
    if kind == Nodetype.BASE:
        return ("" if detail[0] == "string" else 0) if value is None else value
    (item_kind, item), _ = detail
    items = [] if value is None else value
    is_numeric = item_kind == Nodetype.BASE and item[0] != "string"
    return np.asarray(items, item[0]) if is_numeric else items
