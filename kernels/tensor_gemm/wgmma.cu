// Hopper's way. One thread has the tensor memory accelerator fill a ring of stages, and groups of four warps multiply
// straight from them. Blocks stay for tile after tile, so one tile's loads overlap the last one's stores. The blocks of
// a cluster work one above the other, and each fetches only its share of the b that they have in common.
#include "wgmma.cuh"

// c leaves in pieces of 64 x 64, through two buffers for each group.
struct InPieces {
    static constexpr int Piece = 64, PieceBytes = Piece * RowBytes, RoomBytes = 2 * PieceBytes;
    const TensorMap& c;
    int turn = 0;

    __device__ void begin() const { prefetch(c); }

    template <int Count> __device__ void store(const float (&sums)[Count], int top, int left, int group, unsigned room) {
        int thread = threadIdx.x % Group, row = thread / 32 * 16 + thread % 16, half = thread % 32 / 16;
#pragma unroll
        for (int next = 0; next < 2 * Count; next += Piece, turn ^= 1) {
            // Where a tile is no whole number of pieces, its last two overlap.
            int column = min(next, 2 * Count - Piece);
            unsigned piece = room + turn * PieceBytes;
            if (thread == 0) await_stores<1>();
            sync_warpgroup(group);
#pragma unroll
            for (int chunk = 0; chunk < RowChunks; chunk += 2)
                store_matrices(piece + swizzled(row, chunk + half), sums + column / 2 + 4 * chunk);
            publish_stores();
            sync_warpgroup(group);
            if (thread == 0) store_box(c, top, left + column, piece);
        }
    }

    __device__ void end() const {
        if (threadIdx.x % Group == 0) await_stores<0>();
    }
};

template <int Rows, int Columns, int Stages, int Cluster>
__global__ void __launch_bounds__(Threads<Rows>, 1)
wgmma(int m, int n, int k, const __grid_constant__ TensorMap a, const __grid_constant__ TensorMap b,
      const __grid_constant__ TensorMap c) {
    make_tiles<Rows, Columns, Stages, Cluster>(m, n, k, 1, a, b, InPieces{c});
}
