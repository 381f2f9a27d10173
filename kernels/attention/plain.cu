// A block for each query: all its scores go to shared memory, then their softmax weighs v. Every query reads all of
// its k and v again.
#include "head.cuh"

template <class T, int Width>
__global__ void plain(int length, int group, int causal, float scale, const T* q, const T* k, const T* v, T* out) {
    extern __shared__ float scores[];
    Head<T, Width> head(length, group, q, k, v, out);
    int query = blockIdx.x, keys = causal ? query + 1 : length;

    using Op = Softmax<T>;
    auto summary = Op::empty();
    for (int key = threadIdx.x; key < keys; key += blockDim.x) {
        float score = 0;
        for (int i = 0; i < Width; ++i) score += float(head.q[query * Width + i]) * float(head.k[key * Width + i]);
        summary = Op::add(summary, {scores[key] = scale * score});
    }
    summary = merge_in_block<Op>(summary);
    __syncthreads();
    for (int i = threadIdx.x; i < Width; i += blockDim.x) {
        float sum = 0;
        for (int key = 0; key < keys; ++key) sum += Op::exponential(scores[key] - summary.x) * float(head.v[key * Width + i]);
        head.out[query * Width + i] = T(sum / summary.y);
    }
}
