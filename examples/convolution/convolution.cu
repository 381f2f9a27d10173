__constant__ float filter[TAPS][TAPS];

struct Image {
    int2 size;
    float* pixels;
};

__global__ void convolve(Image in, Image out, const float* bias) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= out.size.x || y >= out.size.y) return;
    float sum = bias ? *bias : 0.0f;
    for (int dy = 0; dy < TAPS; ++dy)
        for (int dx = 0; dx < TAPS; ++dx) sum += filter[dy][dx] * in.pixels[(y + dy) * in.size.x + x + dx];
    out.pixels[y * out.size.x + x] = sum;
}
