"""Short rows of floats that kernels keep in SIMD registers, and their arithmetic.

A loop over 2 to 30 entries costs more to enter than to run, and numba vectorises no unrolled
code. A row of a length that is known at compile time does the same work several times as fast.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import models, register_model
from numba.np.arrayobj import populate_array

# `local` puts an array of STACK_LENGTH entries on the stack, where no more than FEW are in use.
STACK_LENGTH, FEW = 8, 6

# Kernels call an intrinsic without its first argument, which its own type does not tell.
intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = extending.intrinsic


def in_python(twin: Callable[..., Any]) -> Callable[[Any], Callable[..., Any]]:
    """Say what an intrinsic does before its kernel is compiled, when a vector is a NumPy array."""

    def attach(compiled: Any) -> Callable[..., Any]:
        compiled.in_python = twin
        return compiled

    return attach


def _row(array: Any, row: int, like: Any) -> Any:
    return array.reshape(-1)[row * len(like) : (row + 1) * len(like)]


class _Vector(types.Type):
    def __init__(self, length: int) -> None:
        self.length = length
        super().__init__(f"Vector({length})")

    @property
    def native(self) -> Any:
        # At every branch, LLVM takes apart a long vector whose length is no power of 2.
        padded = 1 << (self.length - 1).bit_length()
        return ir.VectorType(ir.DoubleType(), padded if padded > 8 else self.length)

    @property
    def stored(self) -> Any:
        return ir.VectorType(ir.DoubleType(), self.length)


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: _Vector) -> None:
        super().__init__(manager, vector, vector.native)


def _address(context: Any, builder: Any, signature: Any, values: Any, vector: _Vector) -> Any:
    """The place of a row, where the first two arguments are a contiguous array and its number."""
    data = context.make_array(signature.args[0])(context, builder, values[0]).data
    row = context.cast(builder, values[1], signature.args[1], types.int64)
    first = builder.gep(data, [builder.mul(row, row.type(vector.length))])
    return builder.bitcast(first, vector.stored.as_pointer())


def _picked(builder: Any, value: Any, places: Sequence[int], count: int) -> Any:
    """The entries at `places`, and then zeros, `count` in all."""
    mask = [*places, *[value.type.count] * (count - len(places))]
    return builder.shuffle_vector(
        value, value.type(None), ir.VectorType(cgutils.int32_t, count)(mask)
    )


def _spread(builder: Any, value: Any, vector: _Vector) -> Any:
    """A float in every entry. A vector stays as it is."""
    if value.type == vector.native:
        return value
    first = builder.insert_element(vector.native(None), value, cgutils.int32_t(0))
    return _picked(builder, first, [0] * vector.native.count, vector.native.count)


@in_python(lambda like, spare: spare)
@intrinsic
def local(_: Any, like: Any, spare: Any) -> Any:
    """A new array on the stack, if the tuple `like` has 1 to `FEW` items; or else `spare`."""

    def code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        if not 0 < len(like) <= FEW:
            context.nrt.incref(builder, spare, values[1])
            return values[1]
        array, item = context.make_array(spare)(context, builder), cgutils.intp_t(8)
        data = cgutils.alloca_once(builder, ir.DoubleType(), size=STACK_LENGTH)
        populate_array(array, data, [cgutils.intp_t(STACK_LENGTH)], [item], item, meminfo=None)
        return array._getvalue()

    return spare(like, spare), code


@in_python(lambda value, like: np.full(len(like), value, float))
@intrinsic
def filled(_: Any, value: Any, like: Any) -> Any:
    vector = _Vector(len(like))

    def code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _spread(builder, values[0], vector)

    return vector(types.float64, like), code


@in_python(lambda array, row, like: _row(array, row, like).copy())
@intrinsic
def load(_: Any, array: Any, row: Any, like: Any) -> Any:
    """A row of a contiguous array, taken as cut into rows as long as the tuple `like`."""
    vector = _Vector(len(like))

    def code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        row = builder.load(_address(context, builder, signature, values, vector), align=8)
        return _picked(builder, row, range(vector.length), vector.native.count)

    return vector(array, row, like), code


@in_python(lambda array, row, vector: np.copyto(_row(array, row, vector), vector))
@intrinsic
def store(_: Any, array: Any, row: Any, vector: Any) -> Any:
    def code(context: Any, builder: Any, signature: Any, values: Any) -> None:
        row = _picked(builder, values[2], range(vector.length), vector.length)
        builder.store(row, _address(context, builder, signature, values, vector), align=8)

    return types.none(array, row, vector), code


@in_python(lambda vector, index: vector[index])
@intrinsic
def entry(_: Any, vector: Any, index: Any) -> Any:
    def code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.extract_element(*values)

    return types.float64(vector, index), code


@in_python(lambda vector: vector[::-1])
@intrinsic
def flip(_: Any, vector: Any) -> Any:
    def code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _picked(builder, values[0], range(vector.length)[::-1], vector.native.count)

    return vector(vector), code


@in_python(np.add.reduce)
@intrinsic
def total(_: Any, vector: Any) -> Any:
    def code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        double, name = ir.DoubleType(), f"llvm.vector.reduce.fadd.v{vector.length}f64"
        kind = ir.FunctionType(double, [double, vector.stored])
        function = cgutils.get_or_insert_function(builder.module, kind, name)
        row = _picked(builder, values[0], range(vector.length), vector.length)
        return builder.call(function, [double(-0.0), row], fastmath=("reassoc",))

    return types.float64(vector), code


@in_python(np.sqrt)
@intrinsic
def sqrt(_: Any, vector: Any) -> Any:
    def code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        name = f"llvm.sqrt.v{vector.native.count}f64"
        kind = ir.FunctionType(vector.native, [vector.native])
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), values)

    return vector(vector), code


@in_python(lambda left, right, then, otherwise: np.where(left > right, then, otherwise))
@intrinsic
def where_greater(_: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    """`np.where(left > right, then, otherwise)`. `then` may be a float."""

    def code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        greater = builder.fcmp_ordered(">", values[0], values[1])
        return builder.select(greater, _spread(builder, values[2], left), values[3])

    return left(left, right, then, otherwise), code


@in_python(lambda word: int(word).bit_count())
@intrinsic
def popcount(_: Any, word: Any) -> Any:
    """How many bits of an unsigned integer are set."""
    return word(word), lambda context, builder, signature, values: builder.ctpop(values[0])


@in_python(np.any)
@intrinsic
def has_bits(_: Any, vector: Any) -> Any:
    """Whether a row of 64-bit integers has any that is not 0."""

    def code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        bits = builder.bitcast(values[0], ir.IntType(64 * vector.native.count))
        return builder.icmp_unsigned("!=", bits, bits.type(0))

    return types.boolean(vector), code


def _entrywise(twin: Callable[..., Any], instruction: Callable[..., Any]) -> Callable[..., Any]:
    """An operation on a vector and either another or a float."""

    @in_python(twin)
    @intrinsic
    def operation(_: Any, vector: Any, other: Any) -> Any:
        def code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return instruction(builder, values[0], _spread(builder, values[1], vector))

        return vector(vector, other), code

    return operation


def _greater(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", left, right), left, right)


def _bitwise(instruction: Callable[..., Any]) -> Callable[..., Any]:
    """An operation on rows that were loaded from arrays of 64-bit integers."""

    def on_bits(builder: Any, left: Any, right: Any) -> Any:
        words = ir.VectorType(ir.IntType(64), left.type.count)
        bits = instruction(builder, builder.bitcast(left, words), builder.bitcast(right, words))
        return builder.bitcast(bits, left.type)

    return on_bits


add = _entrywise(np.add, ir.IRBuilder.fadd)
subtract = _entrywise(np.subtract, ir.IRBuilder.fsub)
multiply = _entrywise(np.multiply, ir.IRBuilder.fmul)
divide = _entrywise(np.divide, ir.IRBuilder.fdiv)
maximum = _entrywise(lambda left, right: np.where(left > right, left, right), _greater)
both = _entrywise(np.bitwise_and, _bitwise(ir.IRBuilder.and_))
either = _entrywise(np.bitwise_or, _bitwise(ir.IRBuilder.or_))
differing = _entrywise(np.bitwise_xor, _bitwise(ir.IRBuilder.xor))
