#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>

namespace cg = cooperative_groups;

__global__ void thread_per_row(const float* x, float* y, int rows, int columns) {
    size_t row = blockIdx.x * blockDim.x + threadIdx.x;
    if (row >= rows) return;
    x += row * columns, y += row * columns;
    float top = x[0], total = 0;
    for (int i = 0; i < columns; ++i) top = fmaxf(top, x[i]);
    for (int i = 0; i < columns; ++i) total += expf(x[i] - top);
    for (int i = 0; i < columns; ++i) y[i] = expf(x[i] - top) / total;
}

__global__ void warp_per_row(const float* x, float* y, int rows, int columns) {
    auto warp = cg::tiled_partition<32>(cg::this_thread_block());
    size_t row = blockIdx.x * warp.meta_group_size() + warp.meta_group_rank();
    if (row >= rows) return;
    x += row * columns, y += row * columns;
    float top = x[0], total = 0;
    for (int i = warp.thread_rank(); i < columns; i += 32) top = fmaxf(top, x[i]);
    top = cg::reduce(warp, top, cg::greater<float>());
    for (int i = warp.thread_rank(); i < columns; i += 32) total += expf(x[i] - top);
    total = cg::reduce(warp, total, cg::plus<float>());
    for (int i = warp.thread_rank(); i < columns; i += 32) y[i] = expf(x[i] - top) / total;
}
