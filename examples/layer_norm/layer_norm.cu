// The first two kernels give each row a warp; the third gives each element a thread.
template <class Term> __device__ float row_mean(int width, Term term) {
    float sum = 0;
    for (int column = threadIdx.x % 32; column < width; column += 32) sum += term(column);
    for (int distance = 16; distance; distance /= 2) sum += __shfl_xor_sync(~0u, sum, distance);
    return sum / width;
}

__global__ void row_means(int rows, int width, const float* x, float* means) {
    size_t row = (blockIdx.x * blockDim.x + threadIdx.x) / 32;
    if (row < rows) means[row] = row_mean(width, [&](int column) { return x[row * width + column]; });
}

__global__ void row_scales(int rows, int width, float epsilon, const float* x, const float* means, float* scales) {
    size_t row = (blockIdx.x * blockDim.x + threadIdx.x) / 32;
    if (row >= rows) return;
    float variance = row_mean(width, [&](int column) {
        float deviation = x[row * width + column] - means[row];
        return deviation * deviation;
    });
    scales[row] = rsqrtf(variance + epsilon);
}

__global__ void normalise(int rows, int width, const float* x, const float* means, const float* scales,
                          const float* gain, const float* bias, float* y) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x, row = i / width, column = i % width;
    if (row < rows) y[i] = (x[i] - means[row]) * scales[row] * gain[column] + bias[column];
}
