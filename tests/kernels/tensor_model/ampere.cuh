// Stands in for the family's header of this name on the emulator: each instruction in plain C++, from the PTX manual.
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>

#include "narrow.cuh"

// Addresses count from the start of dynamic shared memory.
__device__ inline char* at(unsigned address) {
    extern __shared__ __align__(1024) char memory[];
    return memory + address;
}
__device__ inline unsigned shared_address(const void* pointer) { return static_cast<const char*>(pointer) - at(0); }

__device__ inline unsigned narrow_pair(float first, float second) {
    Narrow both[] = {Narrow(first), Narrow(second)};
    unsigned pair;
    memcpy(&pair, both, 4);
    return pair;
}

__device__ inline float dot(const void* a, const void* b, int bytes) {
    float sum = 0;
    for (int i = 0; i < bytes / FactorBytes; ++i) sum += float(static_cast<const Factor*>(a)[i]) * float(static_cast<const Factor*>(b)[i]);
    return sum;
}

// Lanes 8i to 8i + 7 name the rows of matrix i. A lane's word of that matrix is in row lane / 4.
__device__ inline unsigned& word_of_matrix(int i, unsigned address) {
    int lane = threadIdx.x % 32;
    return reinterpret_cast<unsigned*>(at(__shfl_sync(~0u, address, 8 * i + lane / 4)))[lane % 4];
}

__device__ inline void load_matrices(unsigned (&four)[4], unsigned address) {
    for (int i = 0; i < 4; ++i) four[i] = word_of_matrix(i, address);
}

__device__ inline void multiply(float (&d)[4], const unsigned (&a)[4], const unsigned* b) {
    __shared__ unsigned rows[8][16][8], columns[8][8][8];
    int warp = threadIdx.x / 32, row = threadIdx.x % 32 / 4, word = threadIdx.x % 4;
    for (int i = 0; i < 4; ++i) rows[warp][row + i % 2 * 8][word + i / 2 * 4] = a[i];
    for (int i = 0; i < 2; ++i) columns[warp][row][word + 4 * i] = b[i];
    __syncwarp();
    for (int i = 0; i < 4; ++i) d[i] += dot(rows[warp][row + i / 2 * 8], columns[warp][2 * word + i % 2], 32);
    __syncwarp();
}
