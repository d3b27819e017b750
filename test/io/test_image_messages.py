from types import SimpleNamespace

import av
import cv2
import numpy as np
import pytest

from bayes_color.errors import InputError
from bayes_color.io.messages.images import decode_depth, decode_message

ORANGE = (200, 110, 40)
RGB = np.full((8, 12, 3), ORANGE, np.uint8)


def image(pixels, encoding, padding=0, big_endian=False):
    ordered = pixels.astype(pixels.dtype.newbyteorder(">" if big_endian else "<"))
    rows = np.pad(ordered.reshape(len(pixels), -1).view(np.uint8), ((0, 0), (0, padding)))
    return SimpleNamespace(
        height=pixels.shape[0],
        width=pixels.shape[1],
        encoding=encoding,
        step=rows.shape[1],
        is_bigendian=big_endian,
        data=rows.tobytes(),
    )


def mosaic(rgb, pattern):
    pixels = np.zeros(rgb.shape[:2], rgb.dtype)
    for position, colour in enumerate(pattern):
        row, column = divmod(position, 2)
        pixels[row::2, column::2] = rgb[row::2, column::2, "rgb".index(colour)]
    return pixels


def compressed(pixels, suffix, format):
    return SimpleNamespace(format=format, data=cv2.imencode(suffix, pixels)[1].tobytes())


@pytest.mark.parametrize("order", ["rgb", "bgr", "rgba", "bgra"])
@pytest.mark.parametrize(("bits", "padding", "big"), [(8, 0, 0), (8, 5, 1), (16, 0, 0), (16, 3, 1)])
def test_channel_orders_padding_and_byte_orders(order, bits, padding, big):
    rgba = np.random.default_rng(0).integers(0, 2**bits, (5, 7, 4)).astype(f"uint{bits}")
    pixels = np.ascontiguousarray(rgba[..., ["rgba".index(channel) for channel in order]])
    decoded = decode_message(image(pixels, f"{order}{bits}", padding, big))
    assert decoded.dtype == rgba.dtype
    assert np.array_equal(decoded, rgba[..., :3])


@pytest.mark.parametrize("pattern", ["rggb", "bggr", "gbrg", "grbg"])
@pytest.mark.parametrize("bits", [8, 16])
def test_bayer_raw_and_compressed(pattern, bits):
    rgb = RGB.astype(f"uint{bits}") * (1 if bits == 8 else 200)
    pixels, encoding = mosaic(rgb, pattern), f"bayer_{pattern}{bits}"
    assert np.array_equal(decode_message(image(pixels, encoding)), rgb)
    message = compressed(pixels, ".png", f"{encoding}; png compressed ")
    assert np.array_equal(decode_message(message), rgb)


@pytest.mark.parametrize(
    ("encoding", "order"),
    [("yuv422", "uyvy"), ("uyvy", "uyvy"), ("yuv422_yuy2", "yuyv"), ("yuyv", "yuyv")],
)
def test_yuv_by_bt601(encoding, order):
    r, g, b = np.divide(ORANGE, 255)
    luma = 0.299 * r + 0.587 * g + 0.114 * b
    codes = {"y": 16 + 219 * luma, "u": 128 + 126.4 * (b - luma), "v": 128 + 159.8 * (r - luma)}
    pixels = np.tile(np.rint([codes[c] for c in order]).astype(np.uint8), 48).reshape(8, 12, 2)
    assert decode_message(image(pixels, encoding, padding=8)) == pytest.approx(RGB / 1.0, abs=2)


@pytest.mark.parametrize("encoding", ["nv12", "nv21", "nv24"])
@pytest.mark.parametrize(("padding", "step_is_of_luma"), [(0, True), (4, True), (0, False)])
def test_semi_planar_yuv_equals_ffmpegs(encoding, padding, step_is_of_luma):
    rgb = np.random.default_rng(0).integers(30, 220, (2, 3, 3), np.uint8).repeat(8, 0).repeat(8, 1)
    frame = av.VideoFrame.from_ndarray(rgb, "rgb24").reformat(format=encoding)
    widths = (24, 48 if encoding == "nv24" else 24)
    planes = [
        np.pad(
            np.frombuffer(p, np.uint8).reshape(p.height, -1)[:, :w],
            ((0, 0), (0, padding * w // 24)),
        )
        for p, w in zip(frame.planes, widths, strict=True)
    ]
    data = b"".join(plane.tobytes() for plane in planes)
    step = 24 + padding if step_is_of_luma else len(data) // 16
    message = SimpleNamespace(height=16, width=24, encoding=encoding, step=step, data=data)
    assert decode_message(message)[4::8, 4::8] == pytest.approx(rgb[4::8, 4::8] / 1.0, abs=4)
    message.data = data[:-1]
    with pytest.raises(InputError, match="bytes"):
        decode_message(message)


def test_a_mosaic_that_image_transport_turned_grey_is_not_demosaiced():
    message = compressed(RGB[..., 0], ".jpg", "bayer_rggb8; jpeg compressed mono8")
    with pytest.raises(InputError, match="turned it grey"):
        decode_message(message, colour=False)


def test_depth_is_in_metres():
    millimetres = np.array([[0, 1500]], np.uint16)
    assert decode_depth(image(millimetres, "16UC1", 2, True)).tolist() == [[0, pytest.approx(1.5)]]
    assert decode_depth(image(np.float32([[2.5]]), "32FC1")).tolist() == [[2.5]]
    with pytest.raises(InputError, match="16UC1"):
        decode_depth(image(RGB, "rgb8"))


@pytest.mark.parametrize(
    ("suffix", "format", "stored"),
    [
        (".jpg", "jpeg", RGB[..., ::-1]),
        (".jpg", "jpg", RGB[..., ::-1]),
        (".jpg", "rgb8; jpeg compressed bgr8", RGB[..., ::-1]),
        (".png", "bgr8; png compressed rgb8", RGB),
    ],
)
def test_compressed(suffix, format, stored):
    assert decode_message(compressed(stored, suffix, format)) == pytest.approx(RGB / 1.0, abs=2)


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        (image(RGB[..., 0], "mono8"), "no colour"),
        (image(RGB, "8UC3"), "rgb8, bgr8"),
        (image(RGB, "rgba8"), "needs 8 rows of at least 48"),
        (image(RGB[:, :11, :2], "yuyv"), "even width"),
        (SimpleNamespace(encoding="rgb8", height=0, width=0), "empty"),
        (SimpleNamespace(encoding="rgb8", height=10**5, width=10**5), "limit"),
        (compressed(RGB[..., 0], ".jpg", "yuyv; jpeg compressed mono8"), "no colour"),
        (SimpleNamespace(format="h264", data=b"nothing"), "not a readable image"),
    ],
)
def test_bad_images_are_refused_by_cause(message, cause):
    with pytest.raises(InputError, match=cause):
        decode_message(message)
