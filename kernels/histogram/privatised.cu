// Adds a histogram for each block. But a block has hardly more elements than bins, so merging is most of its work.
#include "private_bins.cuh"

extern "C" __global__ void privatised(long long n, const unsigned char* __restrict__ x, unsigned* counts) {
    __shared__ PrivateBins<1> bins;
    bins.clear();
    long long i = (long long)blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) bins.add(x[i]);
    bins.merge_into(counts);
}
