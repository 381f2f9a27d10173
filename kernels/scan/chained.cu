// Reads x once: each tile waits for the sum of all before it, which the previous tile hands on. That chain, one trip
// to L2 a link, then sets the pace.
#include "single_pass.cuh"

template <class T, int Loads>
__global__ void __launch_bounds__(1024) chained(long long n, const T* __restrict__ x, T* __restrict__ y, unsigned long long* states) {
    single_pass<Loads>(n, x, y, states, [](unsigned long long* words, int index, T) { return State<T>::await(words + index - 1).sum; });
}
