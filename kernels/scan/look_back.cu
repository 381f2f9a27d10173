// Breaks the chain, by Merrill and Garland's decoupled look-back. A tile tells its own sum at once. A warp then adds up
// those of the tiles before it, 32 at a time, until it meets one that knows the sum of all.
#include "single_pass.cuh"

template <class T> __device__ T sum_back(unsigned long long* words, int index, T total) {
    int lane = threadIdx.x;
    if (lane == 0) State<T>{own_sum, total}.publish(words + index);
    T sum = 0;
    for (int theirs = index - 1 - lane;; theirs -= 32) {
        State<T> state = theirs >= 0 ? State<T>::await(words + theirs) : State<T>{all_sums, 0};
        unsigned complete = __ballot_sync(~0u, state.known == all_sums);
        sum += __shfl_sync(~0u, scan_warp(state.sum), complete ? __ffs(complete) - 1 : 31);
        if (complete) return sum;
    }
}

template <class T, int Loads>
__global__ void __launch_bounds__(1024) look_back(long long n, const T* __restrict__ x, T* __restrict__ y, unsigned long long* states) {
    single_pass<Loads>(n, x, y, states, [](unsigned long long* words, int index, T total) { return sum_back(words, index, total); });
}
