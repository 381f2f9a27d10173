// One thread for each element. The reads are coalesced, and so the writes cannot be.
extern "C" __global__ void naive(int rows, int columns, const float* __restrict__ x, float* __restrict__ y) {
    size_t row = blockIdx.y * blockDim.y + threadIdx.y, column = blockIdx.x * blockDim.x + threadIdx.x;
    if (row < rows && column < columns) y[column * rows + row] = x[row * columns + column];
}
