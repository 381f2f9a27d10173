// One Jacobi step on the interior of a grid. The border is not written.
__global__ void jacobi(const float* __restrict__ u, float* __restrict__ next, int width, int height) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < 1 || y < 1 || x >= width - 1 || y >= height - 1) return;
    size_t i = (size_t)y * width + x;
    next[i] = 0.25f * (u[i - width] + u[i + width] + u[i - 1] + u[i + 1]);
}
