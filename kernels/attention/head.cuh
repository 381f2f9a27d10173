// Where one head's matrices are. blockIdx.y counts the heads of q through the whole batch, and `group` of them in a row
// share a head of k and v.
#include "../row_wise/operations.cuh"

template <class T, int Width> struct Head {
    const T *q, *k, *v;
    T* out;

    __device__ Head(int length, int group, const T* q, const T* k, const T* v, T* out) {
        size_t own = (size_t)blockIdx.y * length * Width, shared = (size_t)(blockIdx.y / group) * length * Width;
        this->q = q + own, this->k = k + shared, this->v = v + shared, this->out = out + own;
    }
};
