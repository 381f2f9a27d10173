// Zeroes what atomics are about to add to. The library call does as much, so it is timed too.
template <class T> __global__ void clear(T* values) { values[blockIdx.x * blockDim.x + threadIdx.x] = 0; }
