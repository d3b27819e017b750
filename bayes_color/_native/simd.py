"""What Numba cannot vectorise by itself: four float32 values as one, log and exp."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, register_model

from bayes_color._native.kernels import inlined_kernel

_VECTOR = ir.VectorType(ir.FloatType(), 4)
_ROOT_OF_HALF_BITS, _MANTISSA_BITS = 0x3F3504F3, 23


class _Quad(types.Type):
    pass


@register_model(_Quad)
class _QuadModel(models.PrimitiveModel):
    def __init__(self, manager: Any, quad_type: _Quad) -> None:
        super().__init__(manager, quad_type, _VECTOR)


_QUAD = _Quad("quad")


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    return builder.bitcast(builder.gep(array.data, [arguments[1]]), _VECTOR.as_pointer())


@intrinsic
def store_quad(_: Any, array: Any, start: Any, quad: Any) -> Any:
    """array.flat[start : start + 4] = quad, in a contiguous float32 array."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=4)

    return types.void(array, types.intp, _QUAD), generate


@intrinsic
def load_quad(_: Any, array: Any, start: Any) -> Any:
    """array.flat[start : start + 4] of a contiguous float32 array."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=4)

    return _QUAD(array, types.intp), generate


@intrinsic
def add_product(_: Any, total: Any, first: Any, second: Any) -> Any:
    """total + first * second."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        product = builder.fmul(arguments[1], arguments[2], flags=("contract",))
        return builder.fadd(arguments[0], product, flags=("contract",))

    return _QUAD(_QUAD, _QUAD, _QUAD), generate


@inlined_kernel
def quick_log(value: np.float32) -> np.float32:
    """The natural logarithm of a positive, finite float32, to its last digit or so."""
    bits = np.float32(value).view(np.int32)
    exponent = np.int32(np.int32(bits - _ROOT_OF_HALF_BITS) >> _MANTISSA_BITS)
    mantissa = np.int32(bits - (exponent << _MANTISSA_BITS)).view(np.float32)
    ratio = (mantissa - np.float32(1)) / (mantissa + np.float32(1))
    square = ratio * ratio
    series = np.float32(2 / 3) + square * (np.float32(2 / 5) + square * np.float32(2 / 7))
    return np.float32(exponent) * np.float32(np.log(2)) + ratio * (np.float32(2) + square * series)


@inlined_kernel
def quick_exp(value: np.float32) -> np.float32:
    """The exponential of a float32 below 88. It stops falling at -80, short of slow denormals."""
    bounded = value if value > np.float32(-80) else np.float32(-80)
    twos = np.floor(bounded * np.float32(1 / np.log(2)) + np.float32(0.5))
    rest = bounded - twos * np.float32(np.log(2))
    series = np.float32(1 / 24) + rest * (np.float32(1 / 120) + rest * np.float32(1 / 720))
    series = np.float32(1 / 2) + rest * (np.float32(1 / 6) + rest * series)
    power = np.int32((np.int32(twos) + 127) << _MANTISSA_BITS).view(np.float32)
    return power * (np.float32(1) + rest * (np.float32(1) + rest * series))
