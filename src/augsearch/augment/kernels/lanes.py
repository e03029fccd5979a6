"""Eight float32 values as one value, for the loops that LLVM does not vectorise well by itself.

These are LLVM's portable vectors, not one processor's instructions. Loads and stores index an array as if it
were flat, and check no bounds.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, register_model

LANES = 8
_VECTOR = ir.VectorType(ir.FloatType(), LANES)


class _LanesType(types.Type):
    pass


_TYPE = _LanesType("float32x8")
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _primitive(definition: Callable[..., Any]) -> Callable[..., Any]:
    """`definition` gets the arguments' types, and returns a signature and a function that emits the code."""
    return intrinsic(definition)


def _address(context: Any, builder: Any, kind: Any, array: Any, index: Any) -> tuple[Any, Any]:
    vector = ir.VectorType(context.get_data_type(kind.dtype), LANES)
    first = builder.gep(context.make_array(kind)(context, builder, array).data, [index])
    return builder.bitcast(first, vector.as_pointer()), vector


def _shuffle(builder: Any, first: Any, second: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(ir.IntType(32), LANES), order))


@_primitive
def load(_: Any, array: Any, index: Any) -> Any:
    """From float32 or unsigned integers."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address, vector = _address(context, builder, array, *args)
        values = builder.load(address, align=1, typ=vector)
        return values if array.dtype == types.float32 else builder.uitofp(values, _VECTOR)

    return _TYPE(array, types.intp), build


@_primitive
def store(_: Any, array: Any, index: Any, values: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, array, *args[:2])[0], align=4)

    return types.void(array, types.intp, _TYPE), build


@_primitive
def repeat(_: Any, value: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        first = builder.insert_element(ir.Constant(_VECTOR, None), args[0], ir.IntType(32)(0))
        return _shuffle(builder, first, first, [0] * LANES)

    return _TYPE(types.float32), build


@_primitive
def add(_: Any, first: Any, second: Any) -> Any:
    return _TYPE(_TYPE, _TYPE), lambda context, builder, signature, args: builder.fadd(*args)


@_primitive
def add_product(_: Any, total: Any, first: Any, second: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.fadd(args[0], builder.fmul(*args[1:], flags=["contract"]), flags=["contract"])

    return _TYPE(_TYPE, _TYPE, _TYPE), build


@_primitive
def at_most_one(_: Any, values: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        ones = ir.Constant(_VECTOR, [1.0] * LANES)
        return builder.select(builder.fcmp_ordered("<", args[0], ones), args[0], ones)

    return _TYPE(_TYPE), build


@_primitive
def reverse(_: Any, values: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _shuffle(builder, args[0], args[0], list(reversed(range(LANES))))

    return _TYPE(_TYPE), build


@_primitive
def transpose(_: Any, block: Any) -> Any:
    """A tuple of eight rows to the tuple of their columns."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        rows = [builder.extract_value(args[0], k) for k in range(LANES)]
        # Swap the off-diagonal quarters of every 2x2 block, then of every 4x4 block, then of the whole.
        for span in (1, 2, 4):
            upper = [k - span + LANES if k & span else k for k in range(LANES)]
            lower = [k + LANES if k & span else k + span for k in range(LANES)]
            rows = [
                _shuffle(builder, rows[k & ~span], rows[k | span], lower if k & span else upper)
                for k in range(LANES)
            ]
        return context.make_tuple(builder, block, rows)

    return block(block), build
