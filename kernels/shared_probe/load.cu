// The address moves with the loop, so that the compiler cannot keep a value in a register.
extern "C" __global__ void load_shared(int threads, int loads, unsigned* sums) {
    __shared__ uint4 table[1024];
    for (int i = threadIdx.x; i < 1024; i += blockDim.x) table[i] = make_uint4(1, 2, 3, 4);
    __syncthreads();

    unsigned sum = 0;
    for (int done = 0; done < loads; done += 16) {
        const uint4* row = table + (threadIdx.x + 2 * done) % 512;
#pragma unroll
        for (int step = 0; step < 16; ++step) {
            uint4 v = row[32 * step];
            sum += v.x + v.y + v.z + v.w;
        }
    }
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < threads) sums[i] = sum;
}
