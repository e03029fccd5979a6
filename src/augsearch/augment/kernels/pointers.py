"""Plain addresses, as in C. They compile in a fraction of the time that arrays take, and check no bounds.

`pointer[i]` is a value, and `pointer + i` is the pointer to it.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core.cgutils import get_or_insert_function
from numba.extending import intrinsic, lower_builtin, type_callable

Pointer = Any
FLOATS = types.CPointer(types.float32)
CACHE_LINE_BYTES = 64


def primitive(definition: Callable[..., Any]) -> Callable[..., Any]:
    """`definition` gets the arguments' types, and returns a signature and a function that emits the code."""
    return intrinsic(definition)


def _type_of_sum(pointer: Any, offset: Any) -> Any:
    return pointer if isinstance(pointer, types.CPointer) and isinstance(offset, types.Integer) else None


type_callable(operator.add)(lambda context: _type_of_sum)
lower_builtin(operator.add, types.CPointer, types.Integer)(
    lambda context, builder, signature, args: builder.gep(args[0], [args[1]])
)


@primitive
def start_of(_: Any, array: Any) -> Any:
    """Of a contiguous array."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return context.make_array(array)(context, builder, args[0]).data

    return (types.CPointer(array.dtype)(array), build) if array.layout == "C" else None


@primitive
def aligned(_: Any, pointer: Any) -> Any:
    """The first place from `pointer` on that starts a cache line."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        whole = ir.IntType(64)
        beyond = builder.add(builder.ptrtoint(args[0], whole), whole(CACHE_LINE_BYTES - 1))
        return builder.inttoptr(builder.and_(beyond, whole(-CACHE_LINE_BYTES)), args[0].type)

    return pointer(pointer), build


@primitive
def as_integers(_: Any, pointer: Any) -> Any:
    """The same memory, for int64 values."""
    integers = types.CPointer(types.int64)

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.bitcast(args[0], context.get_value_type(integers))

    return integers(pointer), build


@primitive
def as_written(_: Any) -> Any:
    """Opens a function whose loops LLVM must not unroll or vectorise again: they are short, and it takes long."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.function.attributes.add("optsize")
        builder.function.attributes.add("noinline")

    return types.void(), build


@primitive
def call(_: Any, address: Any, arguments: Any) -> Any:
    """A function from `jit.compiled`. Nothing converts the tuple of `arguments`, so their types must be its own."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        values = [builder.extract_value(args[1], k) for k in range(len(arguments))]
        kind = ir.FunctionType(ir.VoidType(), [value.type for value in values])
        builder.call(builder.inttoptr(args[0], kind.as_pointer()), values)

    return types.void(types.int64, arguments), build


@primitive
def take(_: Any, counter: Any, count: Any) -> Any:
    """Add `count` to a counter that threads share, and return what it held."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.atomic_rmw("add", *args, "monotonic")

    return types.int64(counter, types.int64), build


@primitive
def prefetch(_: Any, pointer: Any, count: Any) -> Any:
    """Start to bring a constant `count` of values into the second cache, which can wait for more than the first.

    Any address will do, since nothing is read.
    """

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        whole, byte = ir.IntType(32), ir.IntType(8).as_pointer()
        kind = ir.FunctionType(ir.VoidType(), [byte, whole, whole, whole])
        function = get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        for_reading, second_level, as_data = whole(0), whole(2), whole(1)
        for offset in range(0, count.literal_value * pointer.dtype.bitwidth // 8, CACHE_LINE_BYTES):
            line = builder.gep(builder.bitcast(args[0], byte), [whole(offset)])
            builder.call(function, [line, for_reading, second_level, as_data])

    return (types.void(pointer, count), build) if isinstance(count, types.IntegerLiteral) else None
