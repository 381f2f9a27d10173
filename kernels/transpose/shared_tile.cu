// Adds a tile in shared memory, so that reads and writes are both coalesced. But a column of it lies in one bank.
#include "tile.cuh"

template <int Height> __global__ void shared_tile(int rows, int columns, const float* x, float* y) {
    __shared__ float tile[32][32];
    transpose_tile<Height>(tile, rows, columns, x, y);
}
