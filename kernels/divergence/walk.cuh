// Takes `steps` steps, a multiple of 64. The factor is 1, but arrives at run time so that no step can be folded away.
__device__ inline float walk(float position, int steps, float factor, float step) {
#pragma unroll 1
    for (int done = 0; done < steps; done += 64) {
#pragma unroll
        for (int i = 0; i < 64; ++i) position = position * factor + step;
    }
    return position;
}
