"""Four float32 values as one, which Numba cannot do by itself."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, register_model

_VECTOR = ir.VectorType(ir.FloatType(), 4)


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
