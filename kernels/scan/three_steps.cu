// Sums each tile, scans those sums, and then scans each tile from its start. So x is read twice.
#include "tile.cuh"

template <class T, int Loads> __global__ void sum_tiles(long long n, const T* __restrict__ x, T* __restrict__ sums) {
    Tile<T, Loads> tile(n, x, blockIdx.x);
    if (threadIdx.x == 0) sums[blockIdx.x] = tile.total;
}

// By one block, in place.
template <class T, int Loads> __global__ void scan_sums(int count, T* sums) {
    T so_far = 0;
    for (int index = 0; index * blockDim.x * 4 * Loads < count; ++index) {
        Tile<T, Loads> tile(count, sums, index);
        tile.store(count, sums, so_far);
        so_far += tile.total;
        __syncthreads();
    }
}

template <class T, int Loads>
__global__ void scan_tiles(long long n, const T* __restrict__ x, const T* __restrict__ sums, T* __restrict__ y) {
    Tile<T, Loads>(n, x, blockIdx.x).store(n, y, blockIdx.x ? sums[blockIdx.x - 1] : T(0));
}
