// Adds 16-byte accesses, which put enough bytes in flight to reach the roof.
#include "../map4.cuh"

extern "C" __global__ void vectorised(long long n, const float* __restrict__ x, float* __restrict__ y) {
    map4(n, x, y, [](float value) { return value; });
}
