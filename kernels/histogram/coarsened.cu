// Adds coarsening: one wave of blocks reads everything in wide loads, and each merges once.
#include "private_bins.cuh"

extern "C" __global__ void coarsened(long long n, const unsigned char* __restrict__ x, unsigned* counts) {
    __shared__ PrivateBins<1> bins;
    bins.clear();
    bins.add_all(n, x);
    bins.merge_into(counts);
}
