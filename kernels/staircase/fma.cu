// Two chains of FMAs a thread: one block alone just fills its SM's FMA units, and blocks finish in a steady order.
// With more chains they overtake each other, and which SM ends up with an extra block changes from run to run.
extern "C" __global__ void two_chains(int steps, float factor, int* sums) {
    float x = 0, y = 1;
#pragma unroll 1
    for (int done = 0; done < steps; done += 128) {
#pragma unroll
        for (int step = 0; step < 128; ++step) {
            x = x * factor + 1.0f;
            y = y * factor + 1.0f;
        }
    }
    sums[blockIdx.x * blockDim.x + threadIdx.x] = x + y;
}
