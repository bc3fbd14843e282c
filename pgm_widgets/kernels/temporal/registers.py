"""Vectors that stay in the processor's registers, for loops too short for numba to vectorise."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.np.arrayobj import populate_array

# Columns are taken this many at a time, so matrices and results are padded to a multiple of it.
TILE = 16
HALF_TILE = TILE // 2
# With no more states than these, plain unrolled loops find sums, or maxima, faster than tiles.
FEW, VERY_FEW = 6, 4

# Kernels call an intrinsic without its first argument, which its own type does not tell.
intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = extending.intrinsic


@intrinsic
def local(typing: Any, unroll: Any, spare: Any) -> Any:
    """A new vector on the stack, if the tuple `unroll` has 1 to `FEW` items; or else `spare`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        if not 0 < len(unroll) <= FEW:
            context.nrt.incref(builder, spare, arguments[1])
            return arguments[1]
        vector, item = context.make_array(spare)(context, builder), cgutils.intp_t(8)
        data = cgutils.alloca_once(builder, ir.DoubleType(), size=HALF_TILE)
        populate_array(vector, data, [cgutils.intp_t(HALF_TILE)], [item], item, meminfo=None)
        return vector._getvalue()

    return spare(unroll, spare), generate


class _Tile:
    """Writes the code that runs down some columns of a matrix, beside a vector."""

    def __init__(self, width: int, context: Any, builder: Any, signature: Any, arguments: Any):
        self.builder, self.kind = builder, ir.VectorType(ir.DoubleType(), width)
        self.rows, self._column = arguments[:2]
        self._vector, self._matrix, *self._outputs = (
            context.make_array(kind)(context, builder, value)
            for kind, value in zip(signature.args[2:], arguments[2:], strict=True)
        )

    def variable(self, value: float) -> Any:
        return cgutils.alloca_once_value(self.builder, self.kind([value] * self.kind.count))

    def spread(self, number: Any) -> Any:
        lanes = self.builder.insert_element(self.kind(None), number, cgutils.int32_t(0))
        everywhere = ir.VectorType(cgutils.int32_t, self.kind.count)(None)
        return self.builder.shuffle_vector(lanes, lanes, everywhere)

    def operands(self, row: Any) -> tuple[Any, Any]:
        """The vector's entry for `row` in every lane, and the matrix's entries."""
        builder = self.builder
        begin = builder.mul(row, builder.extract_value(self._matrix.shape, 1))
        entries = builder.load(self._lanes(self._matrix, builder.add(begin, self._column)), align=8)
        return self.spread(builder.load(builder.gep(self._vector.data, [row]))), entries

    def write(self, *variables: Any) -> None:
        for variable, out in zip(variables, self._outputs, strict=True):
            self.builder.store(self.builder.load(variable), self._lanes(out, self._column), align=8)

    def _lanes(self, array: Any, index: Any) -> Any:
        return self.builder.bitcast(self.builder.gep(array.data, [index]), self.kind.as_pointer())


@intrinsic
def sum_products(typing: Any, rows: Any, column: Any, vector: Any, matrix: Any, out: Any) -> Any:
    """out[j] = the sum over i < rows of vector[i] * matrix[i, j], for a `TILE` from `column`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        tile = _Tile(TILE, context, builder, signature, arguments)
        total = tile.variable(0.0)
        with cgutils.for_range(builder, tile.rows) as loop:
            product = builder.fmul(*tile.operands(loop.index))
            builder.store(builder.fadd(builder.load(total), product), total)
        tile.write(total)
        return context.get_dummy_value()

    return types.none(types.intp, types.intp, vector, matrix, out), generate


@intrinsic
def best_sums(
    typing: Any, rows: Any, column: Any, vector: Any, matrix: Any, out: Any, sources: Any
) -> Any:
    """out[j] = the largest vector[i] + matrix[i, j], and sources[j] = its i, for a `HALF_TILE`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        tile = _Tile(HALF_TILE, context, builder, signature, arguments)
        best, source = tile.variable(-float("inf")), tile.variable(0.0)
        with cgutils.for_range(builder, tile.rows) as loop:
            through = builder.fadd(*tile.operands(loop.index))
            better = builder.fcmp_ordered(">", through, builder.load(best))
            row = tile.spread(builder.sitofp(loop.index, ir.DoubleType()))
            # A comparison of its own lets this become one quick instruction.
            worse = builder.fcmp_ordered("<", through, builder.load(best))
            builder.store(builder.select(worse, builder.load(best), through), best)
            builder.store(builder.select(better, row, builder.load(source)), source)
        tile.write(best, source)
        return context.get_dummy_value()

    return types.none(types.intp, types.intp, vector, matrix, out, sources), generate
