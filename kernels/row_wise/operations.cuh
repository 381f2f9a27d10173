// Softmax and RMSNorm do the same with memory: each makes a summary of a row, and then maps its elements with that.
// So one ladder serves both. Summaries of parts of a row can be merged in any order.
#include "row.cuh"

// The summary is the largest element, and the sum of exp(element - largest).
template <class T> struct Softmax {
    using Element = T;
    using Summary = float2;

    __device__ static float padding() { return __uint_as_float(0xff800000); }
    // The lowest finite float, since a row may start with a mask of -inf, and -inf less -inf is NaN.
    __device__ static Summary empty() { return make_float2(__uint_as_float(0xff7fffff), 0.0f); }
    // The fast one errs by far less than a 16-bit result's rounding.
    __device__ static float exponential(float x) { return sizeof(T) == 2 ? __expf(x) : expf(x); }

    template <int Count> __device__ static Summary add(Summary so_far, const float (&values)[Count]) {
        float top = so_far.x;
#pragma unroll
        for (float value : values) top = fmaxf(top, value);
        float total = so_far.y * exponential(so_far.x - top);
#pragma unroll
        for (float value : values) total += exponential(value - top);
        return make_float2(top, total);
    }
    __device__ static Summary merge(Summary a, Summary b) {
        float top = fmaxf(a.x, b.x);
        return make_float2(top, a.y * exponential(a.x - top) + b.y * exponential(b.x - top));
    }
    __device__ Summary finish(Summary whole, int) const { return make_float2(whole.x, 1.0f / whole.y); }

    template <int Count, class Reader> __device__ void map(float (&values)[Count], Summary finished, Reader) const {
#pragma unroll
        for (float& value : values) value = exponential(value - finished.x) * finished.y;
    }
};

// The summary is the sum of squares.
template <class T> struct RmsNorm {
    using Element = T;
    using Summary = float;
    const T* w;
    float epsilon;

    __device__ static float padding() { return 0.0f; }
    __device__ static Summary empty() { return 0.0f; }

    template <int Count> __device__ static Summary add(Summary so_far, const float (&values)[Count]) {
#pragma unroll
        for (float value : values) so_far += value * value;
        return so_far;
    }
    __device__ static Summary merge(Summary a, Summary b) { return a + b; }
    __device__ Summary finish(Summary whole, int columns) const { return rsqrtf(whole / columns + epsilon); }

    // `read` gives an array's elements in the columns of `values`.
    template <int Count, class Reader> __device__ void map(float (&values)[Count], Summary finished, Reader read) const {
        float weights[Count];
        read(w, weights);
#pragma unroll
        for (int i = 0; i < Count; ++i) values[i] *= finished * weights[i];
    }
};

__device__ inline float from_lane_xor(float value, int flip) { return __shfl_xor_sync(~0u, value, flip); }
__device__ inline float2 from_lane_xor(float2 pair, int flip) {
    return make_float2(from_lane_xor(pair.x, flip), from_lane_xor(pair.y, flip));
}

// Over each Lanes neighbouring lanes.
template <class Op, int Lanes = 32> __device__ typename Op::Summary merge_in_warp(typename Op::Summary mine) {
#pragma unroll
    for (int flip = Lanes / 2; flip; flip /= 2) mine = Op::merge(mine, from_lane_xor(mine, flip));
    return mine;
}

// Over the threads with one threadIdx.y, which are a whole number of warps. Each of them gets the result.
template <class Op> __device__ typename Op::Summary merge_in_block(typename Op::Summary mine) {
    __shared__ typename Op::Summary of_warps[32];
    int warps = blockDim.x / 32, lane = threadIdx.x % 32, first = threadIdx.y * warps;
    mine = merge_in_warp<Op>(mine);
    if (warps == 1) return mine;
    if (lane == 0) of_warps[first + threadIdx.x / 32] = mine;
    __syncthreads();
    return merge_in_warp<Op>(lane < warps ? of_warps[first + lane] : Op::empty());
}

template <class Op, class R> __device__ typename Op::Summary add_pack(typename Op::Summary so_far, uint4 bits) {
    float values[R::Width];
    R::unpack(bits, values);
    return Op::add(so_far, values);
}

template <class Op, class R>
__device__ void map_pack(Op op, typename Op::Summary finished, const R& row, int pack, uint4 bits, typename Op::Element* y) {
    float values[R::Width];
    R::unpack(bits, values);
    op.map(values, finished, [&](auto* array, auto& into) { R::unpack(row.load(array, pack, 0.0f), into); });
    row.store(y + row.start, pack, values);
}
