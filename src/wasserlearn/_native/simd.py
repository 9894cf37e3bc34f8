"""SIMD vectors of sixteen lanes for numba.

numba's auto-vectorizer handles neither the two largest entries of a row nor a bit mask of the
entries above a threshold. These intrinsics emit LLVM's portable vector types, which LLVM lowers
for the target processor. No operation is reordered, so all processors with a fused multiply-add
(x86 since AVX2, and 64-bit Arm) round identically.

Arrays must be C-contiguous. They are addressed by flat offset, without bounds checks.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

from wasserlearn._native.jit import jit_internal

LANES = 16
LOG2_LANES = 4
TAG_BITS = 8
_CACHE_LINE_BYTES = 64
_INT32 = ir.IntType(32)
_INT64 = ir.IntType(64)
_INT64_VECTOR = ir.VectorType(_INT64, LANES)
_LANE_INDICES = _INT64_VECTOR(list(range(LANES)))


class Vector(types.Type):
    """The numba type of `LANES` numbers held in registers."""

    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(name=f"Vector({dtype})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        lane_type = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(lane_type, LANES))


def _emit_address(context: Any, builder: Any, array_type: Any, array: Any, offset: Any) -> Any:
    """Return a vector pointer to `array.flat[offset]`, and the vector's LLVM type."""
    data = context.make_array(array_type)(context, builder, array).data
    vector_type = context.get_value_type(Vector(array_type.dtype))
    return builder.bitcast(builder.gep(data, [offset]), vector_type.as_pointer()), vector_type


def _emit_shuffle(builder: Any, vector: Any, lanes: Any) -> Any:
    indices = ir.Constant(ir.VectorType(_INT32, len(lanes)), list(lanes))
    return builder.shuffle_vector(vector, vector, indices)


def _emit_splat(builder: Any, value: Any) -> Any:
    zeros = ir.Constant(ir.VectorType(value.type, LANES), None)
    return _emit_shuffle(builder, builder.insert_element(zeros, value, _INT32(0)), [0] * LANES)


def _emit_maximum(builder: Any, a: Any, b: Any) -> Any:
    # Compare-and-select is one instruction; llvm.maxnum adds NaN handling that is never needed.
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


def _emit_minimum(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), a, b)


def _emit_halves(builder: Any, vector: Any) -> Any:
    lane_count = vector.type.count
    lower_half = _emit_shuffle(builder, vector, range(lane_count // 2))
    upper_half = _emit_shuffle(builder, vector, range(lane_count // 2, lane_count))
    return lower_half, upper_half


def _emit_first_lane(builder: Any, vector: Any) -> Any:
    return builder.extract_element(vector, _INT32(0))


@intrinsic
def load(_: Any, array: Any, offset: Any) -> Any:
    """Return `array.flat[offset : offset + LANES]`."""

    def emit_ir(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address, vector_type = _emit_address(context, builder, array, *args)
        return builder.load(address, align=1, typ=vector_type)

    return Vector(array.dtype)(array, types.intp), emit_ir


@intrinsic
def store(_: Any, array: Any, offset: Any, vector: Any) -> Any:
    """Set `array.flat[offset : offset + LANES] = vector`."""

    def emit_ir(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address, _ = _emit_address(context, builder, array, *args[:2])
        builder.store(args[2], address, align=1)

    return types.void(array, types.intp, Vector(array.dtype)), emit_ir


@intrinsic
def store_lane(_: Any, array: Any, offset: Any, lane: Any, value: Any) -> Any:
    """Set `array.flat[offset + lane] = value` in a float64 array, by storing a whole vector.

    A vector load after a narrower store would stall, because store forwarding fails.
    """

    def emit_ir(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address, vector_type = _emit_address(context, builder, array, *args[:2])
        is_selected = builder.icmp_signed("==", _emit_splat(builder, args[2]), _LANE_INDICES)
        old_vector = builder.load(address, align=1, typ=vector_type)
        new_vector = builder.select(is_selected, _emit_splat(builder, args[3]), old_vector)
        builder.store(new_vector, address, align=1)

    return types.void(array, types.intp, types.int64, types.float64), emit_ir


@intrinsic
def gather(_: Any, array: Any, offsets: Any, start: Any) -> Any:
    """Return `array.flat[offsets.flat[start : start + LANES]]`, for unsigned `offsets`."""

    def emit_ir(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data = context.make_array(array)(context, builder, args[0]).data
        offset_data = context.make_array(offsets)(context, builder, args[1]).data
        first_offset = builder.gep(offset_data, [args[2]])
        result = ir.Constant(context.get_value_type(Vector(array.dtype)), None)
        for lane in map(_INT32, range(LANES)):
            offset = builder.zext(builder.load(builder.gep(first_offset, [lane])), _INT64)
            result = builder.insert_element(result, builder.load(builder.gep(data, [offset])), lane)
        return result

    return Vector(array.dtype)(array, offsets, types.intp), emit_ir


@intrinsic
def splat(_: Any, value: Any) -> Any:
    """Broadcast `value` to every lane."""

    def emit_ir(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _emit_splat(builder, args[0])

    vector = Vector(types.unliteral(value))
    return vector(vector.dtype), emit_ir


def _make_elementwise(emit_operation: Callable[..., Any]) -> Any:
    @intrinsic
    def apply_elementwise(_: Any, a: Any, b: Any) -> Any:
        return a(a, a), lambda context, builder, signature, args: emit_operation(builder, *args)

    return apply_elementwise


def _make_reduction(emit_operation: Callable[..., Any]) -> Any:
    @intrinsic
    def reduce_lanes(_: Any, vector: Any) -> Any:
        def emit_ir(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            partial = args[0]
            while partial.type.count > 1:
                partial = emit_operation(builder, *_emit_halves(builder, partial))
            return _emit_first_lane(builder, partial)

        return vector.dtype(vector), emit_ir

    return reduce_lanes


def _make_comparison(symbol: str) -> Any:
    """Return an intrinsic whose integer result has bit i set if `a[i] symbol b[i]`."""

    @intrinsic
    def compare_lanes(_: Any, a: Any, b: Any) -> Any:
        def emit_ir(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            bits = builder.bitcast(builder.fcmp_ordered(symbol, *args), ir.IntType(LANES))
            return builder.zext(bits, _INT64)

        return types.int64(a, a), emit_ir

    return compare_lanes


def _make_multiply_add(emit_addend: Callable[[Any, Any], Any]) -> Any:
    @intrinsic
    def multiply_add(_: Any, a: Any, b: Any, c: Any) -> Any:
        def emit_ir(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            function_type = ir.FunctionType(args[0].type, [args[0].type] * 3)
            name = f"llvm.fmuladd.v{LANES}f{a.dtype.bitwidth}"
            function = cgutils.get_or_insert_function(builder.module, function_type, name)
            return builder.call(function, [*args[:2], emit_addend(builder, args[2])])

        return a(a, a, a), emit_ir

    return multiply_add


def _overload_operator(python_operator: Any, operation: Any) -> None:
    @overload(python_operator)
    def get_implementation(a, b):  # type: ignore[no-untyped-def]  # numba compares the signatures
        if isinstance(a, Vector):
            return lambda a, b: operation(a, b)
        return None


_overload_operator(operator.add, _make_elementwise(ir.IRBuilder.fadd))
_overload_operator(operator.iadd, _make_elementwise(ir.IRBuilder.fadd))
_overload_operator(operator.sub, _make_elementwise(ir.IRBuilder.fsub))
_overload_operator(operator.mul, _make_elementwise(ir.IRBuilder.fmul))
# If either operand is NaN, these two return the second one.
maximum = _make_elementwise(_emit_maximum)
minimum = _make_elementwise(_emit_minimum)
reduce_max = _make_reduction(_emit_maximum)
reduce_min = _make_reduction(_emit_minimum)
reduce_sum = _make_reduction(ir.IRBuilder.fadd)
mask_greater = _make_comparison(">")
mask_equal = _make_comparison("==")
fma = _make_multiply_add(lambda builder, c: c)  # a * b + c
fms = _make_multiply_add(ir.IRBuilder.fneg)  # a * b - c


@intrinsic
def select_greater(_: Any, a: Any, b: Any, if_true: Any, if_false: Any) -> Any:
    """Return `numpy.where(a > b, if_true, if_false)`."""

    def emit_ir(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", *args[:2]), *args[2:])

    return if_true(a, a, if_true, if_true), emit_ir


@intrinsic
def reduce_top_two(_: Any, first: Any, second: Any) -> Any:
    """Return the two largest entries of both vectors, given that `first >= second` in each lane."""

    def emit_ir(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        largest, second_largest = args
        while largest.type.count > 1:
            halves = _emit_halves(builder, largest)
            second_largest = _emit_maximum(builder, *_emit_halves(builder, second_largest))
            second_largest = _emit_maximum(builder, second_largest, _emit_minimum(builder, *halves))
            largest = _emit_maximum(builder, *halves)
        pair = [_emit_first_lane(builder, largest), _emit_first_lane(builder, second_largest)]
        return context.make_tuple(builder, signature.return_type, pair)

    return types.UniTuple(first.dtype, 2)(first, first), emit_ir


@intrinsic
def extract_lane(_: Any, vector: Any, index: Any) -> Any:
    """Return `vector[index]`."""

    def emit_ir(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.extract_element(*args)

    return vector.dtype(vector, types.intp), emit_ir


@intrinsic
def count_trailing_zeros(_: Any, mask: Any) -> Any:
    """Return the index of the lowest set bit of a nonzero `mask`."""

    def emit_ir(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], cgutils.true_bit)

    return types.int64(types.int64), emit_ir


@intrinsic
def tag_with_indices(_: Any, vector: Any, start: Any) -> Any:
    """Overwrite the lowest `TAG_BITS` bits of float64 lanes with `start, start + 1, ...`.

    One maximum then gives both the value, to 13 digits, and its index. `start` is a multiple of
    `LANES`. Infinity becomes NaN, which `maximum` ignores in its first argument.
    """

    def emit_ir(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        tags = builder.or_(_emit_splat(builder, args[1]), _LANE_INDICES)
        high_mask = _INT64_VECTOR([-1 << TAG_BITS] * LANES)
        high_bits = builder.and_(builder.bitcast(args[0], _INT64_VECTOR), high_mask)
        return builder.bitcast(builder.or_(high_bits, tags), args[0].type)

    return vector(vector, types.int64), emit_ir


@intrinsic
def get_tag(_: Any, value: Any) -> Any:
    """Return the index that `tag_with_indices` wrote into `value`."""

    def emit_ir(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.and_(builder.bitcast(args[0], _INT64), _INT64((1 << TAG_BITS) - 1))

    return types.int64(types.float64), emit_ir


@jit_internal
def allocate_aligned(size: int, dtype: Any) -> np.ndarray:
    """Return an uninitialized (size,) array that starts on a cache line, to avoid split loads.

    `dtype` has at least four bytes.
    """
    buffer = np.empty(size + _CACHE_LINE_BYTES // 4, dtype)
    misalignment = np.int64(buffer.ctypes.data) % _CACHE_LINE_BYTES
    start = (_CACHE_LINE_BYTES - misalignment) % _CACHE_LINE_BYTES // buffer.itemsize
    return buffer[start : start + size]
