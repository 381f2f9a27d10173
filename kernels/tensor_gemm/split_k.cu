// Splits k among blockIdx.y, for a c with too few tiles to fill the card. The parts are kept in fp32, in rows that are
// padded to whole sectors. add_up.cu then makes c from them, so its own rows may be ragged.
#include "wgmma.cuh"

struct AsPart {
    static constexpr int RoomBytes = 0;
    int m, pitch;
    float* part;

    __device__ void begin() const {}
    __device__ void end() const {}

    // Of each eight columns, a thread has two in one row, and the same two eight rows down.
    template <int Count> __device__ void store(const float (&sums)[Count], int top, int left, int, unsigned) const {
        int thread = threadIdx.x % Group, row = top + thread / 32 * 16 + thread % 32 / 4, column = left + thread % 4 * 2;
#pragma unroll
        for (int i = 0; i < Count; i += 2) {
            int y = row + i % 4 * 4, x = column + i / 4 * 8;
            if (y < m && x < pitch) *reinterpret_cast<float2*>(part + (size_t)y * pitch + x) = make_float2(sums[i], sums[i + 1]);
        }
    }
};

template <int Rows, int Columns, int Stages>
__global__ void __launch_bounds__(Threads<Rows>, 1)
split_k(int m, int n, int k, int pitch, const __grid_constant__ TensorMap a, const __grid_constant__ TensorMap b, float* sums) {
    make_tiles<Rows, Columns, Stages, 1>(m, n, k, gridDim.y, a, b, AsPart{m, pitch, sums + (size_t)blockIdx.y * m * pitch});
}
