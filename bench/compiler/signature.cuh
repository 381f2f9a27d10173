// Appended to every source. It makes the compiler spell out a kernel's parameters as numbers, which signature.py
// reads from the PTX. It includes nothing, because NVRTC has no standard library. It avoids names such
// as T and N, which users define as macros.
struct __half;
struct __nv_bfloat16;

namespace bench_probe {

// A code is a letter for the kind of type, then its size in bytes, then 1 for a pointer to it.
template <class Type, bool IsEnum = __is_enum(Type)> struct Scalar { static constexpr unsigned code = 's'; };
template <class Type> struct Scalar<Type, true> { static constexpr unsigned code = 'i' | sizeof(Type) << 8; };
template <class Type> struct Scalar<const Type, false> : Scalar<Type> {};
template <class Type> struct Scalar<volatile Type, false> : Scalar<Type> {};
template <class Type> struct Scalar<const volatile Type, false> : Scalar<Type> {};
#define BENCH_SCALAR(Type, kind, size) \
    template <> struct Scalar<Type, false> { static constexpr unsigned code = (kind) | (size) << 8; };
#define BENCH_INTEGER(Type) \
    BENCH_SCALAR(signed Type, 'i', sizeof(Type)) BENCH_SCALAR(unsigned Type, 'u', sizeof(Type))
BENCH_INTEGER(char) BENCH_INTEGER(short) BENCH_INTEGER(int) BENCH_INTEGER(long) BENCH_INTEGER(long long)
BENCH_SCALAR(char, 'i', 1) BENCH_SCALAR(bool, 'b', 1) BENCH_SCALAR(float, 'f', 4) BENCH_SCALAR(double, 'f', 8)
BENCH_SCALAR(::__half, 'f', 2) BENCH_SCALAR(::__nv_bfloat16, 'B', 2)

template <class Type> struct Parameter { static constexpr unsigned code = Scalar<Type>::code; };
template <class Type> struct Parameter<Type*> { static constexpr unsigned code = Scalar<Type>::code | 1 << 16; };
template <class Type> struct Parameter<Type* __restrict__> : Parameter<Type*> {};
template <class Type> struct Parameter<Type&> : Parameter<Type> {};

template <int Count> struct Codes { unsigned codes[Count]; };

// The number of parameters, then each one's code, then each one's size.
template <class Result, class... Types>
__host__ __device__ constexpr Codes<2 * sizeof...(Types) + 1> describe(Result (*)(Types...)) {
    return {{sizeof...(Types), Parameter<Types>::code..., sizeof(Types)...}};
}

template <int Index, class Function> struct Argument;
template <class Result, class First, class... Rest> struct Argument<0, Result (*)(First, Rest...)> { using type = First; };
template <int Index, class Result, class First, class... Rest>
struct Argument<Index, Result (*)(First, Rest...)> : Argument<Index - 1, Result (*)(Rest...)> {};

}  // namespace bench_probe
