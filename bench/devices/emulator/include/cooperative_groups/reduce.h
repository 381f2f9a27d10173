// Reductions over a tile. As in CUDA, `less` and `greater` return a value and not a truth.
#pragma once
#include <cooperative_groups.h>

namespace cooperative_groups {

#define BENCH_COMBINER(name, combined) \
    template <class T> struct name { T operator()(T a, T b) const { return combined; } };
BENCH_COMBINER(plus, a + b) BENCH_COMBINER(less, b < a ? b : a) BENCH_COMBINER(greater, a < b ? b : a)
BENCH_COMBINER(bit_and, a & b) BENCH_COMBINER(bit_or, a | b) BENCH_COMBINER(bit_xor, a ^ b)

template <class Tile, class T, class Combine> T reduce(const Tile& tile, T value, Combine combine, BENCH_SITE) {
    for (int flip = tile.size() / 2; flip; flip /= 2) value = combine(value, tile.shfl_xor(value, flip, site));
    return value;
}

}  // namespace cooperative_groups
