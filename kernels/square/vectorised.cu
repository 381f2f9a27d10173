// Adds 16-byte accesses: four times the bytes in flight for each thread, and a quarter of the blocks to schedule.
#include "../map4.cuh"

extern "C" __global__ void vectorised(long long n, const float* __restrict__ x, float* __restrict__ y) {
    map4(n, x, y, [](float value) { return value * value; });
}
