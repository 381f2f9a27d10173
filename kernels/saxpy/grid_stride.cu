// Adds coarsening: one wave of blocks strides over the array, so blocks are started once, whatever their size.
extern "C" __global__ void grid_stride(long long n, float a, const float* __restrict__ x, float* __restrict__ y) {
    long long stride = (long long)gridDim.x * blockDim.x;
#pragma unroll 4
    for (long long i = (long long)blockIdx.x * blockDim.x + threadIdx.x; i < n; i += stride) y[i] = a * x[i] + y[i];
}
