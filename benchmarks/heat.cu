// A plain CUDA program with NVTX ranges, for programs.py. Each step smooths a grid, measures the change, and takes the
// grid's spectrum along its rows by a matrix product. It prints the microseconds that its steps took on the GPU.
#include <cstdio>
#include <cstdlib>
#include <utility>

#include <nvtx3/nvToolsExt.h>

constexpr int Side = 8192, Modes = 64, Steps = 5, Sweeps = 4, Tile = 32;

struct Range {
    Range(const char* name) { nvtxRangePushA(name); }
    ~Range() { nvtxRangePop(); }
};

void check(cudaError_t error) {
    if (error) std::fprintf(stderr, "%s\n", cudaGetErrorString(error)), std::exit(1);
}

__global__ void waves(float* values, int columns) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y;
    values[(size_t)y * columns + x] = cosf(1e-3f * x * y);
}

__global__ void smooth(const float* before, float* after) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    auto at = [&](int down, int across) { return before[(size_t)((y + down) & (Side - 1)) * Side + ((x + across) & (Side - 1))]; };
    after[(size_t)y * Side + x] = 0.25f * (at(-1, 0) + at(1, 0) + at(0, -1) + at(0, 1));
}

__global__ void change(const float* before, const float* after, float* total) {
    float sum = 0;
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < Side * Side; i += gridDim.x * blockDim.x) sum += fabsf(after[i] - before[i]);
    for (int distance = 16; distance; distance /= 2) sum += __shfl_down_sync(~0u, sum, distance);
    if (threadIdx.x % 32 == 0) atomicAdd(total, sum);
}

__global__ void project(const float* grid, const float* basis, float* spectrum) {
    __shared__ float rows[Tile][Tile], columns[Tile][Tile];
    int x = blockIdx.x * Tile + threadIdx.x, y = blockIdx.y * Tile + threadIdx.y;
    float sum = 0;
    for (int start = 0; start < Side; start += Tile) {
        rows[threadIdx.y][threadIdx.x] = grid[(size_t)y * Side + start + threadIdx.x];
        columns[threadIdx.y][threadIdx.x] = basis[(start + threadIdx.y) * Modes + x];
        __syncthreads();
        for (int i = 0; i < Tile; ++i) sum += rows[threadIdx.y][i] * columns[i][threadIdx.x];
        __syncthreads();
    }
    spectrum[y * Modes + x] = sum;
}

float* floats(size_t count) {
    float* values;
    check(cudaMalloc(&values, count * sizeof(float)));
    return values;
}

int main() {
    float *grid = floats(Side * Side), *next = floats(Side * Side), *total = floats(1);
    float *basis = floats(Side * Modes), *spectrum = floats(Side * Modes);
    waves<<<dim3(Side / 256, Side), 256>>>(grid, Side);
    waves<<<dim3(1, Side), Modes>>>(basis, Modes);
    auto step = [&] {
        {
            Range range("smooth");
            for (int sweep = 0; sweep < Sweeps; ++sweep, std::swap(grid, next)) smooth<<<dim3(Side / 64, Side / 4), dim3(64, 4)>>>(grid, next);
        }
        Range range("measure");
        check(cudaMemsetAsync(total, 0, sizeof *total));
        change<<<2048, 256>>>(next, grid, total);
        project<<<dim3(Modes / Tile, Side / Tile), dim3(Tile, Tile)>>>(grid, basis, spectrum);
    };
    step();  // Loads the kernels.

    cudaEvent_t start, end;
    check(cudaEventCreate(&start)), check(cudaEventCreate(&end)), check(cudaEventRecord(start));
    for (int i = 0; i < Steps; ++i) {
        Range range("step");
        step();
    }
    float milliseconds;
    check(cudaEventRecord(end)), check(cudaEventSynchronize(end)), check(cudaEventElapsedTime(&milliseconds, start, end));
    std::printf("%f\n", 1e3 * milliseconds);
}
