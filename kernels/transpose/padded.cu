// Adds one unused element to each row of the tile, which spreads a column over all 32 banks.
#include "tile.cuh"

template <int Height> __global__ void padded(int rows, int columns, const float* x, float* y) {
    __shared__ float tile[32][33];
    transpose_tile<Height>(tile, rows, columns, x, y);
}
