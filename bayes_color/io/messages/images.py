"""Decodes sensor_msgs images to RGB. Live topics and bags both come through here, without ROS."""

import sys
from typing import Any

import cv2
import numpy as np

from bayes_color.errors import InputError
from bayes_color.io.formats.images import decode_photo
from bayes_color.io.messages.video import DecodedPacket
from bayes_color.limits import check_image_size

# Each encoding's channels, sample type and conversion to RGB. OpenCV names a Bayer pattern from
# its second row and column, so its names differ from ROS's.
_FORMATS: dict[str, tuple[int, type, int | None]] = {
    **{
        f"{name}{bits}": (channels, sample, conversion)
        for bits, sample in ((8, np.uint8), (16, np.uint16))
        for name, channels, conversion in (
            ("rgb", 3, None),
            ("bgr", 3, cv2.COLOR_BGR2RGB),
            ("rgba", 4, cv2.COLOR_RGBA2RGB),
            ("bgra", 4, cv2.COLOR_BGRA2RGB),
            ("mono", 1, cv2.COLOR_GRAY2RGB),
            ("bayer_rggb", 1, cv2.COLOR_BayerBG2RGB),
            ("bayer_bggr", 1, cv2.COLOR_BayerRG2RGB),
            ("bayer_gbrg", 1, cv2.COLOR_BayerGR2RGB),
            ("bayer_grbg", 1, cv2.COLOR_BayerGB2RGB),
        )
    },
    **dict.fromkeys(("yuv422", "uyvy"), (2, np.uint8, cv2.COLOR_YUV2RGB_UYVY)),
    **dict.fromkeys(("yuv422_yuy2", "yuyv"), (2, np.uint8, cv2.COLOR_YUV2RGB_YUY2)),
}
# A plane of luma, then one of chroma in pairs: the conversion, and the rows for each of luma.
_SEMI_PLANAR = {
    "nv12": (cv2.COLOR_YUV2RGB_NV12, 1.5),
    "nv21": (cv2.COLOR_YUV2RGB_NV21, 1.5),
    "nv24": (None, 3),
}
# Limited-range BT.601, which OpenCV applies to the others.
_YUV_TO_RGB = np.array(
    [[1.164, 0, 1.596, -222.91], [1.164, -0.392, -0.813, 135.62], [1.164, 2.017, 0, -276.8]]
)
_DEPTHS = {"16uc1": (np.uint16, 1e-3), "mono16": (np.uint16, 1e-3), "32fc1": (np.float32, 1.0)}
_ENCODINGS = {
    (2, "uint8"): "mono8",
    (3, "uint8"): "rgb8",
    (3, "uint16"): "rgb16",
    (3, "float32"): "32FC3",
}


def image_fields(pixels: np.ndarray) -> dict[str, Any]:
    """What an Image says about a label image, an RGB picture or floats, besides their bytes."""
    return {
        "height": pixels.shape[0],
        "width": pixels.shape[1],
        "encoding": _ENCODINGS[pixels.ndim, pixels.dtype.name],
        "step": pixels[0].nbytes,
    }


def decode_message(message: Any, colour: bool = True) -> np.ndarray:
    """An Image, a CompressedImage or a `DecodedPacket` as (H, W, 3) RGB of uint8 or uint16.

    Unless `colour` is required, a grey image comes back with three equal channels.
    """
    if isinstance(message, DecodedPacket):
        return message.rgb()
    return (_decode_compressed if hasattr(message, "format") else _decode_raw)(message, colour)


def decode_depth(message: Any) -> np.ndarray:
    """A depth Image as (H, W) float32 metres, by REP 118."""
    if message.encoding.lower() not in _DEPTHS:
        raise InputError(f"depth must be 16UC1 (mm) or 32FC1 (m), not {message.encoding}")
    sample, unit = _DEPTHS[message.encoding.lower()]
    return image_array(message, 1, sample)[..., 0] * np.float32(unit)


def image_array(message: Any, channels: int, sample: type) -> np.ndarray:
    """The pixels of an Image as (H, W, channels), honouring its row padding and byte order."""
    height, width = int(message.height), int(message.width)
    check_image_size(height, width)
    size = np.dtype(sample).itemsize
    data = np.frombuffer(message.data, np.uint8)
    row, step = width * channels * size, int(message.step)
    if step < row or data.size < height * step:
        raise InputError(
            f"the {width}x{height} {message.encoding} image has {data.size} bytes in rows of "
            f"{step}; it needs {height} rows of at least {row}"
        )
    rows = np.ascontiguousarray(data[: height * step].reshape(height, step)[:, :row])
    pixels: np.ndarray = rows.view(sample).reshape(height, width, channels)
    is_swapped = size > 1 and bool(message.is_bigendian) != (sys.byteorder == "big")
    return pixels.byteswap() if is_swapped else pixels


def _decode_raw(message: Any, colour: bool) -> np.ndarray:
    encoding = message.encoding.lower()
    if (colour and encoding.startswith("mono")) or encoding.endswith("c1"):
        raise InputError(f"the image is {message.encoding}, which has no colour")
    if encoding in _SEMI_PLANAR:
        return _decode_semi_planar(message, encoding)
    if encoding not in _FORMATS:
        known = [*(name for name in _FORMATS if "mono" not in name), *_SEMI_PLANAR]
        raise InputError(
            f"the encoding '{message.encoding}' is not a known colour order; "
            f"publish one of {', '.join(known)}"
        )
    channels, sample, _ = _FORMATS[encoding]
    return _to_rgb(image_array(message, channels, sample), encoding)


def _decode_semi_planar(message: Any, encoding: str) -> np.ndarray:
    height, width, step = int(message.height), int(message.width), int(message.step)
    check_image_size(height, width)
    (conversion, planes), data = _SEMI_PLANAR[encoding], np.frombuffer(message.data, np.uint8)
    if conversion is not None and (height % 2 or width % 2):
        raise InputError(f"a {encoding} image needs even sides, not {width}x{height}")
    # Some drivers give the luma's stride as the step, and some the whole size over the height.
    stride = round(step / planes) if data.size == height * step else step
    if stride < width or data.size < (size := int(planes * height) * stride):
        raise InputError(
            f"the {width}x{height} {encoding} image has {data.size} bytes in rows of {step}; "
            f"it needs {int(planes * height)} rows of at least {width}"
        )
    rows = data[:size].reshape(-1, stride)
    if conversion is not None:
        return cv2.cvtColor(np.ascontiguousarray(rows[:, :width]), conversion)
    chroma = rows[height:].reshape(height, stride, 2)[:, :width]
    return cv2.transform(np.dstack([rows[:height, :width], chroma]), _YUV_TO_RGB)


def _decode_compressed(message: Any, colour: bool) -> np.ndarray:
    data = bytes(message.data)
    source = f"the compressed image ({message.format})"
    # The format reads "original encoding; codec compressed stored encoding".
    original, _, codec = (part.strip() for part in message.format.lower().partition(";"))
    if "mono" in codec and original.startswith(("bayer", "yuv", "uyvy", "yuyv", "nv")):
        raise InputError(
            f"{source} has no colour: image_transport turned it grey. "
            "Use the raw topic, or compress one that is rgb8 or bgr8"
        )
    is_mosaic = original.startswith("bayer") and original in _FORMATS
    photo = decode_photo(data, source, colour and not is_mosaic)
    if photo.ndim == 2:
        return _to_rgb(photo, original if is_mosaic else "mono8")
    # compressed_image_transport hands the codec its stored order as if that were BGR.
    return photo[..., ::-1].copy() if "compressed rgb" in codec else photo


def _to_rgb(pixels: np.ndarray, encoding: str) -> np.ndarray:
    channels, _, conversion = _FORMATS[encoding]
    if channels == 2 and pixels.shape[1] % 2:
        raise InputError(f"a {encoding} image needs an even width, not {pixels.shape[1]}")
    return pixels if conversion is None else cv2.cvtColor(pixels, conversion)
