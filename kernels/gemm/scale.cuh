// Where beta is 0, c is not read: it may hold anything, even NaN.
__device__ inline void scale_into(float* c, float alpha, float sum, float beta) {
    *c = beta == 0.0f ? alpha * sum : alpha * sum + beta * *c;
}

__device__ inline void scale_into(float4* c, float alpha, const float* sums, float beta) {
    float4 out = make_float4(alpha * sums[0], alpha * sums[1], alpha * sums[2], alpha * sums[3]);
    if (beta != 0.0f) {
        float4 old = *c;
        out = make_float4(out.x + beta * old.x, out.y + beta * old.y, out.z + beta * old.z, out.w + beta * old.w);
    }
    *c = out;
}
