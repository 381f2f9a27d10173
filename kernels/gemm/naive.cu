// One thread for each element of c, reading its row of a and its column of b straight from global memory.
extern "C" __global__ void naive(int m, int n, int k, float alpha, const float* __restrict__ a,
                                 const float* __restrict__ b, float beta, float* __restrict__ c) {
    size_t row = blockIdx.y * blockDim.y + threadIdx.y;
    size_t column = blockIdx.x * blockDim.x + threadIdx.x;
    if (row >= m || column >= n) return;

    float sum = 0.0f;
    for (int i = 0; i < k; ++i) sum += a[row * k + i] * b[(size_t)i * n + column];
    float* out = c + row * n + column;
    *out = beta == 0.0f ? alpha * sum : alpha * sum + beta * *out;
}
