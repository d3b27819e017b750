"""A simulated video camera: photon and read noise, a response curve, then noise on the cable."""

import functools
from dataclasses import dataclass

import numpy as np

from bayes_color._native.kernels import kernel
from bayes_color.hdr.camera_model import LEVELS, CameraModel

# The response is tabulated from a little below zero, where read noise reaches, up to clipping.
_STEPS = 32768
_STEPS_BELOW_ZERO = 2048
# Drawing normal deviates would cost ten times the rest, so each row reads a pool at random.
_POOL_SIZE = 1 << 20


@dataclass(frozen=True)
class Sensor:
    """A camera with the BT.709 curve and a knee in the highlights.

    Attributes:
        full_well: electrons at clipping, at gain 1.
        read_noise: deviation before the amplifier, in electrons.
        code_noise: deviation added after the response, in 8-bit codes.
        black: the 8-bit code of no light; 16 in limited-range video.
        white: the 8-bit code of a full well; 235 in limited-range video.
        knee: how much the highlights are compressed; 0 for none.
        bits: 8 gives uint8; more gives uint16, in the low bits.
    """

    full_well: float = 12000.0
    read_noise: float = 8.0
    code_noise: float = 1.0
    black: float = 5.0
    white: float = 255.0
    knee: float = 0.3
    bits: int = 8

    def expose(
        self,
        irradiance: np.ndarray,
        seconds: float,
        gain: float = 1.0,
        f_number: float = 1.0,
        rng: np.random.Generator | None = None,
    ) -> np.ndarray:
        """One RGB frame of (H, W, 3) irradiance. It clips where irradiance * exposure is 1."""
        rng = rng or np.random.default_rng()
        rows = np.require(irradiance, np.float32, ("C", "A", "W")).reshape(len(irradiance), -1)
        frame = np.empty(rows.shape, np.uint8 if self.bits == 8 else np.uint16)
        top = 2**self.bits - 1
        _expose(
            rows,
            np.float32(seconds * gain / f_number**2),
            np.float32(gain / self.full_well),
            np.float32((gain * self.read_noise / self.full_well) ** 2),
            self._code_table,
            np.float32(self.code_noise * top / 255),
            np.float32(top),
            _normal_pool(),
            rng.integers(_POOL_SIZE - rows.shape[1], size=(len(rows), 2)),
            frame,
        )
        return frame.reshape(irradiance.shape)

    def level(self, signal: np.ndarray) -> np.ndarray:
        """The noiseless code, on a scale of 0 to 255, of a signal that clips at 1."""
        bent = np.minimum(signal, 1) * (1 + self.knee) / (1 + self.knee * np.clip(signal, 0, 1))
        power = 1.0993 * np.maximum(bent, 0) ** 0.45 - 0.0993
        return self.black + (self.white - self.black) * np.where(bent < 0.01805, 4.5 * bent, power)

    def camera_model(self) -> CameraModel:
        """The true model of this camera."""
        signal = np.linspace(-0.1, 1, 110001)
        # Codes above white arise from noise alone; any rising values serve there.
        response = np.interp(LEVELS, np.append(self.level(signal), 256), np.append(signal, 1.2))
        return CameraModel(
            bits=16 if self.bits == 8 else self.bits,
            clip_level=self.white - 3.5 * self.code_noise - 0.5,
            white_level=self.white,
            shot_noise=1 / self.full_well,
            read_noise=(self.read_noise / self.full_well) ** 2,
            code_noise=self.code_noise**2,
            response=tuple(response.round(9)),
        )

    @functools.cached_property
    def _code_table(self) -> np.ndarray:
        signal = np.arange(-_STEPS_BELOW_ZERO, _STEPS + 1) / _STEPS
        return (self.level(signal) * (2**self.bits - 1) / 255).astype(np.float32)


@functools.cache
def _normal_pool() -> np.ndarray:
    return np.random.default_rng(0).standard_normal(_POOL_SIZE, np.float32)


@kernel
def _expose(
    rows: np.ndarray,
    exposure: float,
    shot_variance: float,
    read_variance: float,
    code_table: np.ndarray,
    code_noise: float,
    top: float,
    pool: np.ndarray,
    starts: np.ndarray,
    frame: np.ndarray,
) -> None:
    zero, half = np.float32(0), np.float32(0.5)
    steps, offset = np.float32(_STEPS), np.float32(_STEPS_BELOW_ZERO + 0.5)
    last = np.float32(code_table.size - 1)
    entries = np.empty(rows.shape[1], np.uint32)
    codes = np.empty(rows.shape[1], np.float32)
    for y in range(rows.shape[0]):
        row, out, before, after = rows[y], frame[y], pool[starts[y, 0] :], pool[starts[y, 1] :]
        # The look-up has a loop to itself, so that the arithmetic around it vectorises.
        for i in range(row.size):
            signal = row[i] * exposure if row[i] > zero else zero
            signal += np.sqrt(shot_variance * signal + read_variance) * before[i]
            entry = signal * steps + offset
            entry = entry if entry < last else last
            entries[i] = np.int32(entry if entry > zero else zero)
        for i in range(row.size):
            codes[i] = code_table[entries[i]]
        for i in range(row.size):
            code = codes[i] + code_noise * after[i] + half
            code = code if code < top else top
            out[i] = np.int32(code if code > zero else zero)
