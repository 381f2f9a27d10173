// A block's own histogram in shared memory. With 32 copies each lane has a bank to itself.
template <int Copies> struct PrivateBins {
    unsigned bins[256][Copies];

    __device__ void clear() {
        for (int i = threadIdx.x; i < 256 * Copies; i += blockDim.x) bins[i / Copies][i % Copies] = 0;
        __syncthreads();
    }

    __device__ void add(unsigned value) { atomicAdd(&bins[value][threadIdx.x % Copies], 1); }

    // This thread's share of the whole array, 16 bytes at a time with two loads in flight.
    __device__ void add_all(long long n, const unsigned char* x) {
        long long first = (long long)blockIdx.x * blockDim.x + threadIdx.x, stride = (long long)gridDim.x * blockDim.x;
        const uint4* vectors = reinterpret_cast<const uint4*>(x);
        uint4 next = first < n / 16 ? __ldcs(vectors + first) : uint4{};
        for (long long i = first; i < n / 16; i += stride) {
            unsigned words[] = {next.x, next.y, next.z, next.w};
            if (i + stride < n / 16) next = __ldcs(vectors + i + stride);
#pragma unroll
            for (int byte = 0; byte < 16; ++byte) add(words[byte / 4] >> byte % 4 * 8 & 255);
        }
        for (long long i = n / 16 * 16 + first; i < n; i += stride) add(x[i]);
    }

    __device__ void merge_into(unsigned* counts) {
        __syncthreads();
        for (int bin = threadIdx.x; bin < 256; bin += blockDim.x) {
            unsigned count = 0;
            for (int copy = 0; copy < Copies; ++copy) count += bins[bin][(copy + bin) % Copies];
            if (count) atomicAdd(counts + bin, count);
        }
    }
};
