// The second step of a product that was made in parts.
#include "../parts.cuh"
#include "ampere.cuh"

extern "C" __global__ void add_up(int n, int pitch, int parts, const float* sums, Narrow* c) {
    add_parts(n, pitch, parts, sums, [=](size_t i, float total) { reinterpret_cast<unsigned short*>(c)[i] = narrow_pair(total, 0); });
}
