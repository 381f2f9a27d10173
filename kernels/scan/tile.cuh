// A block's tile of the scan, in registers. Each warp has a span of it, which it moves in Loads rounds of 16-byte accesses.

template <class T> __device__ T scan_warp(T value) {
#pragma unroll
    for (int distance = 1; distance < 32; distance *= 2) {
        T earlier = __shfl_up_sync(~0u, value, distance);
        if (threadIdx.x % 32 >= distance) value += earlier;
    }
    return value;
}

// From each lane's sum up to and with itself, the sum of the lanes before it. Subtracting would round floats again.
template <class T> __device__ T before_lane(T inclusive) {
    T earlier = __shfl_up_sync(~0u, inclusive, 1);
    return threadIdx.x % 32 ? earlier : T(0);
}

template <class T, int Loads> struct Tile {
    struct alignas(16) Four { T values[4]; };
    static_assert(sizeof(Four) == 16, "elements have four bytes");
    Four fours[Loads] = {};
    long long first;
    T before_warp, total;

    // Reads tile number `index`, and scans it as if nothing came before.
    __device__ Tile(long long n, const T* x, long long index) {
        __shared__ T of_warps[32];
        int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
        first = 4 * ((index * blockDim.x + 32 * warp) * Loads + lane);
        move(n, [&](auto& held, long long i) { held = *reinterpret_cast<decltype(&held)>(const_cast<T*>(x) + i); });
        T so_far = 0;
#pragma unroll
        for (Four& four : fours) {
            for (int e = 1; e < 4; ++e) four.values[e] += four.values[e - 1];
            T inclusive = scan_warp(four.values[3]), before = so_far + before_lane(inclusive);
            for (T& value : four.values) value += before;
            so_far += __shfl_sync(~0u, inclusive, 31);
        }
        if (lane == 0) of_warps[warp] = so_far;
        __syncthreads();
        T inclusive = scan_warp(lane < blockDim.x / 32 ? of_warps[lane] : T(0));
        before_warp = __shfl_sync(~0u, before_lane(inclusive), warp);
        total = __shfl_sync(~0u, inclusive, 31);
    }

    __device__ void store(long long n, T* y, T before_tile) {
#pragma unroll
        for (Four& four : fours)
            for (T& value : four.values) value += before_tile + before_warp;
        move(n, [&](auto& held, long long i) { *reinterpret_cast<decltype(&held)>(y + i) = held; });
    }

    // Gives `copy` each Four with its index or, near the array's end, each element that is inside.
    template <class Copy> __device__ void move(long long n, Copy copy) {
        if (first + 128 * (Loads - 1) + 4 <= n) {
#pragma unroll
            for (int load = 0; load < Loads; ++load) copy(fours[load], first + 128 * load);
            return;
        }
#pragma unroll
        for (int e = 0; e < 4 * Loads; ++e)
            if (long long i = first + 128 * (e / 4) + e % 4; i < n) copy(fours[e / 4].values[e % 4], i);
    }
};
