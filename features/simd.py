"""The machine operations that numba does not offer. Only kernels can call them."""

import math
from collections.abc import Callable
from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

from dparse_nlp.features.kernels import CACHE_LINE, Array

# Weight rows are padded to a multiple of this, so that they are summed in whole registers.
LANES = 32
# So many columns are summed in one pass over the rows.
STRIP = 2 * LANES
BUCKET = CACHE_LINE // 8
# So many rows are hashed side by side.
HASH_LANES = 16
# This many int8 weights cannot overflow an int16.
_SAFE_COUNT = 256

_INT64 = ir.IntType(64)


def _array(context: Any, builder: Any, signature: Any, arguments: Any, position: int) -> Any:
    return context.make_array(signature.args[position])(context, builder, arguments[position])


def _data(context: Any, builder: Any, signature: Any, arguments: Any, position: int) -> Any:
    return _array(context, builder, signature, arguments, position).data


def _size(builder: Any, array: Any, axis: int) -> Any:
    return builder.extract_value(array.shape, axis)


def _item(builder: Any, pointer: Any, offset: Any) -> Any:
    return builder.load(builder.gep(pointer, [offset]))


def _vector_at(builder: Any, pointer: Any, offset: Any, vector: Any) -> Any:
    return builder.bitcast(builder.gep(pointer, [offset]), vector.as_pointer())


def _splat(builder: Any, value: Any, count: int) -> Any:
    vector = ir.Constant(ir.VectorType(value.type, count), None)
    first = builder.insert_element(vector, value, cgutils.int32_t(0))
    return builder.shuffle_vector(first, vector, ir.Constant(ir.VectorType(cgutils.int32_t, count), None))


def _emit_prefetch(builder: Any, pointer: Any, offset: Any) -> None:
    int32 = cgutils.int32_t
    shape = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, int32, int32, int32])
    function = cgutils.get_or_insert_function(builder.module, shape, "llvm.prefetch.p0")
    address = _vector_at(builder, pointer, offset, cgutils.int8_t)
    builder.call(function, [address, int32(0), int32(3), int32(1)])


def _prefetch(_: Any, array: Any, offset: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        _emit_prefetch(builder, _data(context, builder, signature, arguments, 0), arguments[1])
        return context.get_dummy_value()

    return numba.void(array, numba.int64), generate


def _sum_strip(_: Any, weights: Any, numbers: Any, coming: Any, column: Any, scale: Any, out: Any) -> Any:
    is_float = weights.dtype == numba.float32

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        table, listed, later = (_array(context, builder, signature, arguments, i) for i in range(3))
        start, factor = arguments[3:5]
        result = _data(context, builder, signature, arguments, 5)
        width = _size(builder, table, 1)
        count = _size(builder, listed, 0)
        first = builder.gep(table.data, [start])

        def offset(array: Any, place: Any) -> Any:
            return builder.mul(builder.sext(_item(builder, array.data, place), _INT64), width)

        def total(lanes: int) -> None:
            floats = ir.VectorType(ir.FloatType(), lanes)
            stored = floats if is_float else ir.VectorType(ir.IntType(8), lanes)
            summed = floats if is_float else ir.VectorType(ir.IntType(16), lanes)
            zeros = cgutils.global_constant(builder, "zeros", ir.Constant(stored, None))
            whole = cgutils.alloca_once_value(builder, ir.Constant(floats, None))
            with cgutils.for_range_slice(builder, _INT64(0), count, _INT64(_SAFE_COUNT)) as (begin, _):
                limit = builder.add(begin, _INT64(_SAFE_COUNT))
                end = builder.select(builder.icmp_signed("<", limit, count), limit, count)
                running = cgutils.alloca_once_value(builder, ir.Constant(summed, None))
                with cgutils.for_range(builder, end, start=begin) as loop:
                    _emit_prefetch(builder, first, offset(later, loop.index))
                    own = offset(listed, loop.index)
                    is_known = builder.icmp_signed(">=", own, _INT64(0))
                    address = builder.select(is_known, _vector_at(builder, first, own, stored), zeros)
                    row = builder.load(address, align=1)
                    so_far = builder.load(running)
                    more = (
                        builder.fadd(so_far, row)
                        if is_float
                        else builder.add(so_far, builder.sext(row, summed))
                    )
                    builder.store(more, running)
                part = builder.load(running) if is_float else builder.sitofp(builder.load(running), floats)
                builder.store(builder.fadd(builder.load(whole), part), whole)
            scaled = builder.fmul(builder.load(whole), _splat(builder, factor, lanes))
            builder.store(scaled, _vector_at(builder, result, start, floats), align=1)

        is_whole = builder.icmp_signed(">=", builder.sub(width, start), _INT64(STRIP))
        with builder.if_else(is_whole) as branches:
            for branch, lanes in zip(branches, (STRIP, LANES), strict=True):
                with branch:
                    total(lanes)
        return context.get_dummy_value()

    return numba.void(weights, numbers, coming, numba.int64, numba.float32, out), generate


def _multiply_shift(_: Any, values: Any, parts: Any, factors: Any, shift: Any, out: Any, column: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        table, listed, multipliers = (_array(context, builder, signature, arguments, i) for i in range(3))
        target = _array(context, builder, signature, arguments, 4)
        narrow = ir.VectorType(cgutils.int32_t, HASH_LANES)
        wide = ir.VectorType(_INT64, HASH_LANES)
        running = cgutils.alloca_once_value(
            builder, _splat(builder, builder.load(multipliers.data), HASH_LANES)
        )
        with cgutils.for_range(builder, builder.load(listed.data), start=_INT64(1)) as loop:
            start = builder.mul(_item(builder, listed.data, loop.index), _INT64(HASH_LANES))
            own = builder.zext(builder.load(_vector_at(builder, table.data, start, narrow), align=1), wide)
            product = builder.mul(
                own, _splat(builder, _item(builder, multipliers.data, loop.index), HASH_LANES)
            )
            builder.store(builder.add(builder.load(running), product), running)
        hashes = builder.lshr(builder.load(running), _splat(builder, arguments[3], HASH_LANES))
        place = builder.gep(target.data, [arguments[5]])
        for lane in range(HASH_LANES):
            builder.store(builder.extract_element(hashes, cgutils.int32_t(lane)), place)
            place = builder.gep(place, [_size(builder, target, 1)])
        return context.get_dummy_value()

    return numba.void(values, parts, factors, numba.int64, out, numba.int64), generate


def _legal_lanes(builder: Any, scores: Any, legal: Any, start: Any) -> Any:
    """LANES scores, with -inf for those that are not legal."""
    floats = ir.VectorType(ir.FloatType(), LANES)
    flags = builder.load(_vector_at(builder, legal, start, ir.VectorType(cgutils.int8_t, LANES)), align=1)
    own = builder.load(_vector_at(builder, scores, start, floats), align=1)
    is_legal = builder.icmp_unsigned("!=", flags, flags.type(None))
    return builder.select(is_legal, own, floats([-math.inf] * LANES))


def _highest(_: Any, scores: Any, legal: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        values, flags = (_array(context, builder, signature, arguments, i) for i in range(2))

        def larger(one: Any, other: Any) -> Any:
            return builder.select(builder.fcmp_ordered(">", other, one), other, one)

        running = cgutils.alloca_once_value(
            builder, ir.VectorType(ir.FloatType(), LANES)([-math.inf] * LANES)
        )
        with cgutils.for_range_slice(builder, _INT64(0), _size(builder, flags, 0), _INT64(LANES)) as (
            start,
            _,
        ):
            own = _legal_lanes(builder, values.data, flags.data, start)
            builder.store(larger(builder.load(running), own), running)
        top = builder.load(running)
        while half := top.type.count // 2:
            halves = (ir.VectorType(cgutils.int32_t, half)(list(range(i, i + half))) for i in (0, half))
            top = larger(*(builder.shuffle_vector(top, top, lanes) for lanes in halves))
        return builder.extract_element(top, cgutils.int32_t(0))

    return numba.float32(scores, legal), generate


def _lanes_near(_: Any, scores: Any, legal: Any, start: Any, top: Any, gap: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        values, flags = (_data(context, builder, signature, arguments, i) for i in range(2))
        tops, gaps = (_splat(builder, value, LANES) for value in arguments[3:])
        below = builder.fsub(_legal_lanes(builder, values, flags, arguments[2]), tops)
        return builder.zext(
            builder.bitcast(builder.fcmp_ordered(">", below, gaps), ir.IntType(LANES)), _INT64
        )

    return numba.int64(scores, legal, numba.int64, numba.float32, numba.float32), generate


def _lowest_bit(_: Any, bits: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], cgutils.true_bit)

    return numba.int64(numba.int64), generate


def _find_in_bucket(_: Any, slots: Any, start: Any, mask: Any, wanted: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        lanes = ir.VectorType(ir.IntType(64), BUCKET)
        data = _data(context, builder, signature, arguments, 0)
        bucket = builder.load(_vector_at(builder, data, arguments[1], lanes), align=1)
        masks, keys = (_splat(builder, value, BUCKET) for value in arguments[2:])
        equal = builder.bitcast(
            builder.icmp_signed("==", builder.and_(bucket, masks), keys), ir.IntType(BUCKET)
        )
        marked = builder.or_(builder.zext(equal, lanes.element), lanes.element(1 << BUCKET))
        return builder.cttz(marked, cgutils.true_bit)

    return numba.int64(slots, numba.int64, numba.int64, numba.int64), generate


# prefetch(array, i) asks for the cache line of array.flat[i]. Any i is safe.
prefetch: Callable[[Array, int], None] = intrinsic(_prefetch)
# sum_strip(weights, numbers, coming, column, scale, out) sets out[column:column + STRIP] to `scale` times the
# sum of those columns of weights[numbers], and asks for those of weights[coming].
# A number of -1 adds nothing. Weights are int8 or float32, and numbers int32.
sum_strip: Callable[[Array, Array, Array, int, float, Array], None] = intrinsic(_sum_strip)
# multiply_shift(values, parts, factors, shift, out, column) sets out[:HASH_LANES, column] to
# (factors[0] + the sum of factors[i] * values[parts[i]] for 0 < i < parts[0]) >> shift.
multiply_shift: Callable[[Array, Array, Array, int, Array, int], None] = intrinsic(_multiply_shift)
# highest(scores, legal) is the largest legal float32, or -inf. Both arrays are padded to a multiple of LANES.
highest: Callable[[Array, Array], float] = intrinsic(_highest)
# lanes_near(scores, legal, start, top, gap) has bit i if start + i is legal and its score - top > gap.
lanes_near: Callable[[Array, Array, int, float, float], int] = intrinsic(_lanes_near)
# lowest_bit(bits) is the place of the lowest that is set. One must be.
lowest_bit: Callable[[int], int] = intrinsic(_lowest_bit)
# find_in_bucket(slots, start, mask, wanted) is the first i below BUCKET for which
# slots[start + i] & mask == wanted, or else BUCKET.
find_in_bucket: Callable[[Array, int, int, int], int] = intrinsic(_find_in_bucket)
