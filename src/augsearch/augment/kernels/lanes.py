"""Several float32 values as one value, for the loops that LLVM does not vectorise well by itself.

These are LLVM's portable vectors, not one processor's instructions. `+`, `-`, `*` and `/` work on them, and a
plain number beside one stands for that number in every lane.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core.cgutils import get_or_insert_function
from numba.extending import lower_builtin, models, register_model, type_callable

from augsearch.augment.kernels.pointers import primitive

LANES = 8
"""For loops that move values between lanes: the most that one instruction of AVX2 can."""
WIDE = 32
"""For the other loops. LLVM splits these over as many registers as they need, which then work side by side."""
_WHOLE = ir.IntType(32)


class _LanesType(types.Type):
    def __init__(self, count: int) -> None:
        super().__init__(f"float32x{count}")
        self.count = count


register_model(_LanesType)(
    lambda manager, kind: models.PrimitiveModel(manager, kind, ir.VectorType(ir.FloatType(), kind.count))
)
_NARROW = _LanesType(LANES)


def _shuffle(builder: Any, first: Any, second: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(_WHOLE, len(order)), order))


def _repeated(builder: Any, value: Any, count: int) -> Any:
    first = builder.insert_element(ir.Constant(ir.VectorType(value.type, count), None), value, _WHOLE(0))
    return _shuffle(builder, first, first, [0] * count)


def _type_of_result(first: Any, second: Any) -> Any:
    return next((kind for kind in (first, second) if isinstance(kind, _LanesType)), None)


def _lane_by_lane(emit: Callable[[Any, Any, Any], Any]) -> Callable[..., Any]:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        first, second = (
            value
            if isinstance(kind, _LanesType)
            else _repeated(
                builder, context.cast(builder, value, kind, types.float32), signature.return_type.count
            )
            for value, kind in zip(args, signature.args, strict=True)
        )
        return emit(builder, first, second)

    return build


def _define(symbol: Any, instruction: str) -> None:
    build = _lane_by_lane(lambda builder, *pair: getattr(builder, instruction)(*pair, flags=["contract"]))
    type_callable(symbol)(lambda context: _type_of_result)
    for pair in (_LanesType, _LanesType), (_LanesType, types.Number), (types.Number, _LanesType):
        lower_builtin(symbol, *pair)(build)


_define(operator.add, "fadd")
_define(operator.iadd, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")


def _choosing(comparison: str) -> Callable[..., Any]:
    build = _lane_by_lane(
        lambda builder, *pair: builder.select(builder.fcmp_ordered(comparison, *pair), *pair)
    )
    return primitive(lambda _, first, second: (_type_of_result(first, second)(first, second), build))


smaller, larger = _choosing("<"), _choosing(">")


def _loading(count: int) -> Callable[..., Any]:
    """From float32 or unsigned integers."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        dtype = signature.args[0].dtype
        vector = ir.VectorType(context.get_data_type(dtype), count)
        values = builder.load(builder.bitcast(args[0], vector.as_pointer()), align=1, typ=vector)
        return (
            values if dtype == types.float32 else builder.uitofp(values, ir.VectorType(ir.FloatType(), count))
        )

    return primitive(lambda _, pointer: (_LanesType(count)(pointer), build))


load, load_wide = _loading(LANES), _loading(WIDE)


@primitive
def store(_: Any, pointer: Any, values: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[1], builder.bitcast(args[0], args[1].type.as_pointer()), align=4)

    return types.void(pointer, values), build


@primitive
def store_some(_: Any, pointer: Any, values: Any, count: Any) -> Any:
    """The first `count` lanes, or all if there are no more."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        vector, lanes = args[1].type, values.count
        address = builder.bitcast(args[0], vector.as_pointer())
        # A masked store is slow on many processors, so only a row's end gets one.
        with builder.if_else(builder.icmp_signed(">=", args[2], args[2].type(lanes)), likely=True) as cases:
            with cases[0]:
                builder.store(args[1], address, align=4)
            with cases[1]:
                numbers = ir.Constant(ir.VectorType(_WHOLE, lanes), list(range(lanes)))
                mask = builder.icmp_signed(
                    "<", numbers, _repeated(builder, builder.trunc(args[2], _WHOLE), lanes)
                )
                kind = ir.FunctionType(ir.VoidType(), [vector, address.type, _WHOLE, mask.type])
                masked = get_or_insert_function(builder.module, kind, f"llvm.masked.store.v{lanes}f32.p0")
                builder.call(masked, [args[1], address, _WHOLE(4), mask])

    return types.void(pointer, values, types.intp), build


def _constant(numbers: list[float]) -> Callable[..., Any]:
    vector = ir.Constant(ir.VectorType(ir.FloatType(), LANES), numbers)
    return primitive(lambda _: (_NARROW(), lambda context, builder, signature, args: vector))


zeros, lane_numbers = _constant([0.0] * LANES), _constant([float(k) for k in range(LANES)])


@primitive
def whole_part(_: Any, values: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.sitofp(builder.fptosi(args[0], ir.VectorType(_WHOLE, LANES)), args[0].type)

    return _NARROW(_NARROW), build


@primitive
def interpolate(_: Any, pointer: Any, places: Any, shares: Any) -> Any:
    """For each lane, `pointer[place]` blended with a share of the next value. Places are from 0 to `LANES - 1`.

    LLVM makes two permutations of this, but only if `places` change in each round of the loop around it.
    """

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector, numbers = args[1].type, builder.fptosi(args[1], ir.VectorType(_WHOLE, LANES))

        def picked(start: Any) -> Any:
            result = values = builder.load(builder.bitcast(start, vector.as_pointer()), align=4, typ=vector)
            for lane in map(_WHOLE, range(LANES)):
                value = builder.extract_element(values, builder.extract_element(numbers, lane))
                result = builder.insert_element(result, value, lane)
            return result

        left, right = picked(args[0]), picked(builder.gep(args[0], [_WHOLE(1)]))
        rise = builder.fmul(builder.fsub(right, left), args[2], flags=["contract"])
        return builder.fadd(left, rise, flags=["contract"])

    return _NARROW(pointer, _NARROW, _NARROW), build


@primitive
def reverse(_: Any, values: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _shuffle(builder, args[0], args[0], list(reversed(range(LANES))))

    return _NARROW(_NARROW), build


@primitive
def transpose(_: Any, source: Any, stride: Any, target: Any, target_stride: Any) -> Any:
    """Copy a square of `LANES` rows, which lie `stride` apart, so that they become columns."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        vector = ir.VectorType(ir.FloatType(), LANES)

        def row(start: Any, step: Any, k: int) -> Any:
            return builder.bitcast(builder.gep(start, [builder.mul(step, step.type(k))]), vector.as_pointer())

        rows = [builder.load(row(args[0], args[1], k), align=4, typ=vector) for k in range(LANES)]
        # Swap the off-diagonal quarters of every 2x2 block, then of every 4x4 block, then of the whole.
        for span in (1, 2, 4):
            upper = [k - span + LANES if k & span else k for k in range(LANES)]
            lower = [k + LANES if k & span else k + span for k in range(LANES)]
            rows = [
                _shuffle(builder, rows[k & ~span], rows[k | span], lower if k & span else upper)
                for k in range(LANES)
            ]
        for k in range(LANES):
            builder.store(rows[k], row(args[2], args[3], k), align=4)

    return types.void(source, types.intp, target, types.intp), build
