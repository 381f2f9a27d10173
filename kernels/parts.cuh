// Split-K: a product is made in parts, each over a range of k, and a second kernel adds up the parts' fp32 sums.

// Part number `part` of `parts` takes whole steps of Step. With more parts than steps, the last ones are empty.
template <int Step> struct Part {
    int first, length;
    __device__ Part(int k, int part, int parts) {
        int steps = (k + Step - 1) / Step, each = steps / parts, longer = steps % parts;
        first = min((part * each + min(part, longer)) * Step, k);
        length = min((each + (part < longer)) * Step, k - first);
    }
};

// `sums` holds m rows for each part, `pitch` apart. blockIdx.x is a row, in which a thread adds up four columns.
// It gives each total to `store`, with its index in c.
template <class Store> __device__ void add_parts(int n, int pitch, int parts, const float* __restrict__ sums, Store store) {
    size_t row = blockIdx.x, m = gridDim.x;
    int first = 4 * blockIdx.y * blockDim.x + threadIdx.x;
    float totals[4] = {};
#pragma unroll 8
    for (int part = 0; part < parts; ++part)
        for (int i = 0; i < 4; ++i) totals[i] += sums[(part * m + row) * pitch + min(first + i * int(blockDim.x), n - 1)];
    for (int i = 0; i < 4; ++i)
        if (int column = first + i * blockDim.x; column < n) store(row * n + column, totals[i]);
}
