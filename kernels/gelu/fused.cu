// One pass with 16-byte accesses. The arithmetic hides behind the memory traffic, so it runs as fast as a copy.
#include "../map4.cuh"

extern "C" __global__ void fused(long long n, const float* __restrict__ x, float* __restrict__ y) {
    map4(n, x, y, [](float v) { return 0.5f * v * (1.0f + tanhf(0.7978845608f * (v + 0.044715f * v * v * v))); });
}
