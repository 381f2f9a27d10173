// Moves one 32 x 32 tile through shared memory, with Height rows of threads.
template <int Height, int Pitch>
__device__ void transpose_tile(float (&tile)[32][Pitch], int rows, int columns, const float* __restrict__ x,
                               float* __restrict__ y) {
    size_t top = blockIdx.y * 32, left = blockIdx.x * 32;
#pragma unroll
    for (int first = 0; first < 32; first += Height) {
        int i = first + threadIdx.y;
        if (i < 32 && top + i < rows && left + threadIdx.x < columns)
            tile[i][threadIdx.x] = x[(top + i) * columns + left + threadIdx.x];
    }
    __syncthreads();
#pragma unroll
    for (int first = 0; first < 32; first += Height) {
        int i = first + threadIdx.y;
        if (i < 32 && left + i < columns && top + threadIdx.x < rows)
            y[(left + i) * rows + top + threadIdx.x] = tile[threadIdx.x][i];
    }
}
