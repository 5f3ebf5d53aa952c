"""The machine operations that numba does not offer. Only kernels can call them."""

from collections.abc import Callable
from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

from dparse_nlp.features.kernels import CACHE_LINE, Array

# Weight rows are padded to a multiple of this, so that they are summed in whole registers.
LANES = 32
BUCKET = CACHE_LINE // 8
# This many int8 weights cannot overflow an int16.
_SAFE_COUNT = 256


def _data(context: Any, builder: Any, signature: Any, arguments: Any, position: int) -> Any:
    return context.make_array(signature.args[position])(context, builder, arguments[position]).data


def _vector_at(builder: Any, pointer: Any, offset: Any, vector: Any) -> Any:
    return builder.bitcast(builder.gep(pointer, [offset]), vector.as_pointer())


def _splat(builder: Any, value: Any, count: int) -> Any:
    vector = ir.Constant(ir.VectorType(value.type, count), None)
    first = builder.insert_element(vector, value, cgutils.int32_t(0))
    return builder.shuffle_vector(first, vector, ir.Constant(ir.VectorType(cgutils.int32_t, count), None))


def _prefetch(_: Any, array: Any, offset: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = _data(context, builder, signature, arguments, 0)
        address = _vector_at(builder, data, arguments[1], cgutils.int8_t)
        int32 = cgutils.int32_t
        shape = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, int32, int32, int32])
        function = cgutils.get_or_insert_function(builder.module, shape, "llvm.prefetch.p0")
        builder.call(function, [address, int32(0), int32(3), int32(1)])
        return context.get_dummy_value()

    return numba.void(array, numba.int64), generate


def _sum_lanes(_: Any, weights: Any, offsets: Any, count: Any, column: Any, out: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        _, _, rows, start, _ = arguments
        table, starts, result = (_data(context, builder, signature, arguments, i) for i in (0, 1, 4))
        floats = ir.VectorType(ir.FloatType(), LANES)
        first = builder.gep(table, [start])

        def total(stored: Any, summed: Any) -> Any:
            running = cgutils.alloca_once_value(builder, ir.Constant(summed, None))
            with cgutils.for_range(builder, rows) as loop:
                offset = builder.load(builder.gep(starts, [loop.index]))
                row = builder.load(_vector_at(builder, first, offset, stored), align=1)
                so_far = builder.load(running)
                if stored == summed:
                    builder.store(builder.fadd(so_far, row), running)
                else:
                    builder.store(builder.add(so_far, builder.sext(row, summed)), running)
            whole = builder.load(running)
            return whole if stored == summed else builder.sitofp(whole, floats)

        target = _vector_at(builder, result, start, floats)
        if weights.dtype != numba.int8:
            builder.store(total(floats, floats), target, align=1)
            return context.get_dummy_value()
        with builder.if_else(builder.icmp_signed("<=", rows, rows.type(_SAFE_COUNT))) as branches:
            for branch, bits in zip(branches, (16, 32), strict=True):
                with branch:
                    lanes = (ir.VectorType(ir.IntType(size), LANES) for size in (8, bits))
                    builder.store(total(*lanes), target, align=1)
        return context.get_dummy_value()

    return numba.void(weights, offsets, numba.int64, numba.int64, out), generate


def _add_product(_: Any, totals: Any, factor: Any, values: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        lanes = ir.VectorType(ir.IntType(64), LANES)
        total, value = (
            builder.bitcast(_data(context, builder, signature, arguments, i), lanes.as_pointer())
            for i in (0, 2)
        )
        # Knowing that the upper half is zero saves a third of the multiplications.
        low = builder.and_(builder.load(value, align=1), ir.Constant(lanes, [0xFFFFFFFF] * LANES))
        product = builder.mul(low, _splat(builder, arguments[1], LANES))
        builder.store(builder.add(builder.load(total, align=1), product), total, align=1)
        return context.get_dummy_value()

    return numba.void(totals, numba.uint64, values), generate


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
# sum_lanes(weights, offsets, count, column, out) sets out[column:column + LANES] to the sum of
# weights.flat[offset + column:][:LANES] over offsets[:count]. Weights are int8 or float32.
sum_lanes: Callable[[Array, Array, int, int, Array], None] = intrinsic(_sum_lanes)
# add_product(totals, factor, values) adds factor times the low 32 bits of each of LANES uint64 values.
add_product: Callable[[Array, int, Array], None] = intrinsic(_add_product)
# find_in_bucket(slots, start, mask, wanted) is the first i below BUCKET for which
# slots[start + i] & mask == wanted, or else BUCKET.
find_in_bucket: Callable[[Array, int, int, int], int] = intrinsic(_find_in_bucket)
