// Adds tiles and the online softmax, as FlashAttention does. A block's queries share each tile of k and v, and their
// sums are scaled down whenever a larger score turns up, so no row of scores is ever whole. Masked tiles are left out.
#include "head.cuh"

// Eight neighbouring lanes share four queries. Each lane has four of a tile's keys, and an eighth of the width.
constexpr int Queries = 64, Keys = 32, Each = 4, Lanes = 8, Threads = Queries / Each * Lanes;

// Rows are padded, so that lanes which read different rows use different banks.
template <int Width> struct alignas(16) Tiles {
    float q[Queries][Width + 4], k_or_v[Keys][Width + 4], weights[Queries][Keys + 4];
};

// Rows beyond `length` are zeros.
template <int Rows, int Pitch, class T> __device__ void fill(float (&tile)[Rows][Pitch], const T* matrix, int first, int length) {
    using R = Row<T, false>;
    constexpr int Width = Pitch - 4, Across = Width / R::Width;
    for (int pack = threadIdx.x; pack < Rows * Across; pack += Threads) {
        int row = pack / Across, column = pack % Across * R::Width;
        uint4 bits = first + row < length ? *reinterpret_cast<const uint4*>(matrix + (first + row) * Width + column) : uint4{};
        R::unpack(bits, reinterpret_cast<float (&)[R::Width]>(tile[row][column]));
    }
}

__device__ inline float4 four(const float& first) { return reinterpret_cast<const float4&>(first); }

template <class T, int Width>
__global__ void __launch_bounds__(Threads)
tiled(int length, int group, int causal, float scale, const T* q, const T* k, const T* v, T* out) {
    extern __shared__ float4 memory[];
    auto& tiles = *reinterpret_cast<Tiles<Width>*>(memory);
    Head<T, Width> head(length, group, q, k, v, out);
    // Under a causal mask the last queries have the most work, so they start first.
    int top = (gridDim.x - 1 - blockIdx.x) * Queries, row = threadIdx.x / Lanes * Each, lane = threadIdx.x % Lanes;
    fill(tiles.q, head.q, top, length);

    using Op = Softmax<T>;
    float4 sums[Each][Width / (4 * Lanes)] = {};
    float2 summaries[Each] = {Op::empty(), Op::empty(), Op::empty(), Op::empty()};
    for (int first = 0; first < (causal ? min(top + Queries, length) : length); first += Keys) {
        __syncthreads();
        fill(tiles.k_or_v, head.k, first, length);
        __syncthreads();
        float scores[Each][Keys / Lanes] = {};
#pragma unroll 4
        for (int along = 0; along < Width; along += 4)
            for (int i = 0; i < Each; ++i)
                for (int j = 0; j < Keys / Lanes; ++j) {
                    float4 a = four(tiles.q[row + i][along]), b = four(tiles.k_or_v[lane + Lanes * j][along]);
                    scores[i][j] = fmaf(a.x, b.x, fmaf(a.y, b.y, fmaf(a.z, b.z, fmaf(a.w, b.w, scores[i][j]))));
                }

#pragma unroll
        for (int i = 0; i < Each; ++i) {
            int keys = causal ? min(top + row + i + 1, length) : length;
            for (int j = 0; j < Keys / Lanes; ++j) scores[i][j] = first + lane + Lanes * j < keys ? scale * scores[i][j] : Op::padding();
            float2 now = Op::merge(summaries[i], merge_in_warp<Op, Lanes>(Op::add(Op::empty(), scores[i])));
            float keep = Op::exponential(summaries[i].x - now.x);
            for (float4& sum : sums[i]) sum = make_float4(keep * sum.x, keep * sum.y, keep * sum.z, keep * sum.w);
            for (int j = 0; j < Keys / Lanes; ++j) tiles.weights[row + i][lane + Lanes * j] = Op::exponential(scores[i][j] - now.x);
            summaries[i] = now;
        }
        __syncthreads();
        fill(tiles.k_or_v, head.v, first, length);
        __syncthreads();
#pragma unroll 4
        for (int key = 0; key < Keys; ++key)
            for (int i = 0; i < Each; ++i)
                for (int j = 0; j < Width / (4 * Lanes); ++j) {
                    float weight = tiles.weights[row + i][key];
                    float4 value = four(tiles.k_or_v[key][4 * (lane + Lanes * j)]), &sum = sums[i][j];
                    sum.x += weight * value.x, sum.y += weight * value.y, sum.z += weight * value.z, sum.w += weight * value.w;
                }
    }

#pragma unroll
    for (int i = 0; i < Each; ++i)
#pragma unroll
        for (int j = 0; j < Width / (4 * Lanes); ++j) {
            if (top + row + i >= length) continue;
            T* first = head.out + (top + row + i) * Width + 4 * (lane + Lanes * j);
            float share = 1.0f / summaries[i].y;
            first[0] = T(share * sums[i][j].x), first[1] = T(share * sums[i][j].y);
            first[2] = T(share * sums[i][j].z), first[3] = T(share * sums[i][j].w);
        }
}
