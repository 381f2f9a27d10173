// The second step of a product that was made in parts.
#include "../parts.cuh"
#include "scale.cuh"

extern "C" __global__ void add_up(int n, int parts, float alpha, const float* sums, float beta, float* c) {
    add_parts(n, n, parts, sums, [=](size_t i, float total) { scale_into(c + i, alpha, total, beta); });
}
