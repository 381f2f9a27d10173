// A scan in one pass, in which tiles tell each other their sums through `states`. That starts as zeros: first a count
// of the tiles that blocks have taken, then a word for each tile.
#include "tile.cuh"

enum Known : unsigned { nothing, own_sum, all_sums };

// What is known and the sum itself share one word, so a reader gets both or neither, and no fence is needed.
template <class T> struct alignas(8) State {
    Known known;
    T sum;

    __device__ void publish(unsigned long long* word) const {
        unsigned long long bits;
        memcpy(&bits, this, sizeof bits);
        *(volatile unsigned long long*)word = bits;
    }

    // A tile that has said nothing after seconds never will: the kernel traps, and does not hang the card.
    __device__ static State await(const volatile unsigned long long* word) {
        State state;
        for (long long start = clock64();;) {
            unsigned long long bits = *word;
            memcpy(&state, &bits, sizeof bits);
            if (state.known != nothing) return state;
            if (clock64() - start > 1ll << 32) __trap();
        }
    }
};

// The first warp calls `sum_before` with the tiles' words, its tile's number and its total. Lane 0's answer counts.
template <int Loads, class T, class SumBefore>
__device__ void single_pass(long long n, const T* x, T* y, unsigned long long* states, SumBefore sum_before) {
    __shared__ int index;
    __shared__ T before;
    // Blocks may start in any order. By taking tiles in turn, a block waits only for blocks that already run.
    if (threadIdx.x == 0) index = atomicAdd(states, 1ull);
    __syncthreads();
    Tile<T, Loads> tile(n, x, index);
    if (threadIdx.x < 32) {
        T sum = index ? sum_before(states + 1, index, tile.total) : T(0);
        if (threadIdx.x == 0) {
            State<T>{all_sums, sum + tile.total}.publish(states + 1 + index);
            before = sum;
        }
    }
    __syncthreads();
    tile.store(n, y, before);
}
