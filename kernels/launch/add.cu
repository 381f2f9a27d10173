// Adds x to y, `times` times over.
extern "C" __global__ void add(int n, int times, const float* __restrict__ x, float* __restrict__ y) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float sum = y[i];
    for (int done = 0; done < times; ++done) sum += x[i];
    y[i] = sum;
}
