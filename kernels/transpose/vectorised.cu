// Adds a 64 x 64 tile and 16-byte accesses: each of 256 threads turns 4 x 4 elements in its registers. Blocks run down
// the columns of x, so that those in flight write whole rows of y.
constexpr int Fours = 16;

// Aligned says that both sides are multiples of 4. If they are not, elements move one by one.
template <bool Aligned> __device__ float4 load_four(const float* row, int first, int end) {
    if (Aligned) return first < end ? *reinterpret_cast<const float4*>(row + first) : float4{};
    auto one = [&](int i) { return first + i < end ? row[first + i] : 0.0f; };
    return make_float4(one(0), one(1), one(2), one(3));
}

template <bool Aligned> __device__ void store_four(float* row, int first, int end, float4 four) {
    if (first >= end) return;
    if (Aligned) {
        *reinterpret_cast<float4*>(row + first) = four;
    } else {
        row[first] = four.x;
        if (first + 1 < end) row[first + 1] = four.y;
        if (first + 2 < end) row[first + 2] = four.z;
        if (first + 3 < end) row[first + 3] = four.w;
    }
}

template <bool Aligned>
__global__ void vectorised(int rows, int columns, const float* __restrict__ x, float* __restrict__ y) {
    // A line's fours are permuted by its number, which keeps a column of them out of one bank with no padding.
    __shared__ float4 tile[4 * Fours][Fours];
    int down = (rows + 4 * Fours - 1) / (4 * Fours);
    int top = blockIdx.x % down * 4 * Fours, left = blockIdx.x / down * 4 * Fours;
    int i = threadIdx.x / Fours, j = threadIdx.x % Fours;

    float4 v[4];
#pragma unroll
    for (int r = 0; r < 4; ++r) {
        int row = top + 4 * i + r;
        v[r] = load_four<Aligned>(x + (size_t)row * columns, left + 4 * j, row < rows ? columns : 0);
    }
    tile[4 * j][i ^ j % 8] = make_float4(v[0].x, v[1].x, v[2].x, v[3].x);
    tile[4 * j + 1][i ^ j % 8] = make_float4(v[0].y, v[1].y, v[2].y, v[3].y);
    tile[4 * j + 2][i ^ j % 8] = make_float4(v[0].z, v[1].z, v[2].z, v[3].z);
    tile[4 * j + 3][i ^ j % 8] = make_float4(v[0].w, v[1].w, v[2].w, v[3].w);
    __syncthreads();
#pragma unroll
    for (int r = 0; r < 4; ++r) {
        int line = r * Fours + i;
        if (left + line < columns)
            store_four<Aligned>(y + (size_t)(left + line) * rows, top + 4 * j, rows, tile[line][j ^ line / 4 % 8]);
    }
}
