// Spreads a long row over a cluster's blocks, which swap summaries through each other's shared memory. Blocks stay
// small, so an SM holds several, and some load while others store.
#include "held.cuh"

template <class Op, int Blocks> __device__ typename Op::Summary merge_in_cluster(typename Op::Summary ours) {
    __shared__ typename Op::Summary of_blocks[Blocks];
    __cluster_barrier_wait();
    if (threadIdx.x < Blocks)
        static_cast<typename Op::Summary*>(__cluster_map_shared_rank(of_blocks, threadIdx.x))[blockIdx.x % Blocks] = ours;
    __cluster_barrier_arrive();
    __cluster_barrier_wait();
    return merge_in_warp<Op>(threadIdx.x % 32 < Blocks ? of_blocks[threadIdx.x % 32] : Op::empty());
}

template <class Op, bool Ragged, int Packs, int Blocks, class T = typename Op::Element>
__global__ void __launch_bounds__(1024) clustered(int rows, int columns, const T* __restrict__ x, T* __restrict__ y, Op op) {
    // A block's shared memory may be written only once it has started. This says so, and the first wait hears it.
    __cluster_barrier_arrive_relaxed();
    Row<T, Ragged> row(blockIdx.x / Blocks, rows, columns);
    hold_and_map<Packs>(op, row, blockIdx.x % Blocks * blockDim.x + threadIdx.x, Blocks * blockDim.x, x, y,
                        [](auto mine) { return merge_in_cluster<Op, Blocks>(merge_in_block<Op>(mine)); });
}
