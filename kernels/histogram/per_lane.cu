// Adds a copy of the bins for each lane of a warp, so that no data can cause a bank conflict.
#include "private_bins.cuh"

extern "C" __global__ void per_lane(long long n, const unsigned char* __restrict__ x, unsigned* counts) {
    __shared__ PrivateBins<32> bins;
    bins.clear();
    bins.add_all(n, x);
    bins.merge_into(counts);
}
