// Moves a row in packs of 16 bytes, which registers hold as they lie in memory.
#include <cuda_bf16.h>
#include <cuda_fp16.h>

// Packs start at aligned addresses. Where rows are Ragged, the first and the last pack reach beyond the row's ends.
template <class T, bool Ragged> struct Row {
    static constexpr int Width = 16 / sizeof(T);
    size_t start;
    int columns, skew;

    // A row beyond the last is empty, so that its threads still reach the barriers.
    __device__ Row(int row, int rows, int columns)
        : start((size_t)row * columns), columns(row < rows ? columns : 0), skew(Ragged && row < rows ? start % Width : 0) {}

    __device__ bool has(int pack) const { return first(pack) < columns; }

    // `elements` is the start of the row, or of anything else with an element for each column.
    __device__ uint4 load(const T* elements, int pack, float padding) const {
        if (whole(elements, pack)) return __ldg(reinterpret_cast<const uint4*>(elements + first(pack)));
        T parts[Width];
#pragma unroll
        for (int i = 0; i < Width; ++i) parts[i] = inside(pack, i) ? elements[first(pack) + i] : T(padding);
        return packed(parts);
    }

    __device__ void store(T* elements, int pack, const float (&values)[Width]) const {
        T parts[Width];
#pragma unroll
        for (int i = 0; i < Width; ++i) parts[i] = T(values[i]);
        if (whole(elements, pack)) {
            *reinterpret_cast<uint4*>(elements + first(pack)) = packed(parts);
            return;
        }
#pragma unroll
        for (int i = 0; i < Width; ++i)
            if (inside(pack, i)) elements[first(pack) + i] = parts[i];
    }

    __device__ static void unpack(uint4 bits, float (&values)[Width]) {
        T parts[Width];
        memcpy(parts, &bits, sizeof bits);
#pragma unroll
        for (int i = 0; i < Width; ++i) values[i] = float(parts[i]);
    }

private:
    __device__ int first(int pack) const { return pack * Width - skew; }
    __device__ bool inside(int pack, int i) const { return unsigned(first(pack) + i) < unsigned(columns); }
    __device__ bool whole(const T* elements, int pack) const {
        return !Ragged || (inside(pack, 0) && inside(pack, Width - 1) && size_t(elements + first(pack)) % 16 == 0);
    }
    __device__ static uint4 packed(const T (&parts)[Width]) {
        uint4 bits;
        memcpy(&bits, parts, sizeof bits);
        return bits;
    }
};
