// Adds a larger tile and 16-byte accesses. A thread turns 4 x 4 elements in its registers.
#ifndef DOWN
#define DOWN 16
#endif
#ifndef ACROSS
#define ACROSS 16
#endif
#ifndef ORDER
#define ORDER 0
#endif
constexpr int Down = DOWN, Across = ACROSS;

template <bool Aligned> __device__ float4 load4(const float* row, int first, int end) {
    if (Aligned) return first < end ? LOAD(reinterpret_cast<const float4*>(row + first)) : float4{};
    auto one = [&](int i) { return first + i < end ? row[first + i] : 0.0f; };
    return make_float4(one(0), one(1), one(2), one(3));
}

template <bool Aligned> __global__ void vectorised(int rows, int columns, const float* __restrict__ x, float* __restrict__ y) {
    __shared__ float4 tile[4 * Across][Down];
    int down = (rows + 4 * Down - 1) / (4 * Down), across = (columns + 4 * Across - 1) / (4 * Across);
    int ty = ORDER == 0 ? blockIdx.x / across : ORDER == 1 ? blockIdx.x % down : blockIdx.x / (ORDER * across) * ORDER + blockIdx.x % ORDER;
    int tx = ORDER == 0 ? blockIdx.x % across : ORDER == 1 ? blockIdx.x / down : blockIdx.x / ORDER % across;
    int top = ty * 4 * Down, left = tx * 4 * Across;
    int i = threadIdx.x / Across, j = threadIdx.x % Across;
    float4 v[4];
#pragma unroll
    for (int r = 0; r < 4; ++r) v[r] = load4<Aligned>(x + (size_t)(top + 4 * i + r) * columns, left + 4 * j, top + 4 * i + r < rows ? columns : 0);
    tile[4 * j][i ^ j % 8] = make_float4(v[0].x, v[1].x, v[2].x, v[3].x);
    tile[4 * j + 1][i ^ j % 8] = make_float4(v[0].y, v[1].y, v[2].y, v[3].y);
    tile[4 * j + 2][i ^ j % 8] = make_float4(v[0].z, v[1].z, v[2].z, v[3].z);
    tile[4 * j + 3][i ^ j % 8] = make_float4(v[0].w, v[1].w, v[2].w, v[3].w);
    __syncthreads();
#pragma unroll
    for (int r = 0; r < 4; ++r) {
        int line = r * Across + threadIdx.x / Down, part = threadIdx.x % Down;
        if (left + line < columns && top + 4 * part < rows)
            STORE(reinterpret_cast<float4*>(y + (size_t)(left + line) * rows + top + 4 * part), tile[line][part ^ line / 4 % 8]);
    }
}
