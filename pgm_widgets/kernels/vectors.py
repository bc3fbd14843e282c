"""Short rows of floats that kernels keep in SIMD registers, and their arithmetic.

A loop over 2 to 30 entries costs more to enter than to run, and numba vectorises no unrolled
code. A row of a length that is known at compile time does the same work several times as fast.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import models, register_model

if TYPE_CHECKING:

    def intrinsic(typer: Callable[..., Any]) -> Callable[..., Any]: ...
else:
    from numba.extending import intrinsic


class _Vector(types.Type):
    def __init__(self, length: int) -> None:
        self.length = length
        super().__init__(f"Vector({length})")

    @property
    def native(self) -> Any:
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
    return builder.bitcast(first, vector.native.as_pointer())


@intrinsic
def load(_: Any, array: Any, row: Any, like: Any) -> Any:
    """`array[row]`, for an array whose rows are as long as the tuple `like`."""
    vector = _Vector(len(like))

    def code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values, vector), align=8)

    return vector(array, row, like), code


@intrinsic
def store(_: Any, array: Any, row: Any, vector: Any) -> Any:
    def code(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, signature, values, vector), align=8)

    return types.none(array, row, vector), code


@intrinsic
def entry(_: Any, vector: Any, index: Any) -> Any:
    def code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.extract_element(*values)

    return types.float64(vector, index), code


@intrinsic
def total(_: Any, vector: Any) -> Any:
    def code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        double, name = ir.DoubleType(), f"llvm.vector.reduce.fadd.v{vector.length}f64"
        kind = ir.FunctionType(double, [double, vector.native])
        function = cgutils.get_or_insert_function(builder.module, kind, name)
        return builder.call(function, [double(-0.0), values[0]], fastmath=("reassoc",))

    return types.float64(vector), code


def _entrywise(instruction: Callable[[Any, Any, Any], Any]) -> Callable[..., Any]:
    """An operation on a vector and either another or a float."""

    @intrinsic
    def operation(_: Any, vector: Any, other: Any) -> Any:
        def code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            left, right = values
            if other != vector:
                first = builder.insert_element(left, right, ir.IntType(32)(0))
                everywhere = ir.VectorType(ir.IntType(32), vector.length)(None)
                right = builder.shuffle_vector(first, first, everywhere)
            return instruction(builder, left, right)

        return vector(vector, other), code

    return operation


add, subtract = _entrywise(ir.IRBuilder.fadd), _entrywise(ir.IRBuilder.fsub)
multiply, divide = _entrywise(ir.IRBuilder.fmul), _entrywise(ir.IRBuilder.fdiv)
maximum = _entrywise(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
