// Appended to a launcher's source: calls it with an array of pointers to its arguments, the stream last.
#include <type_traits>
#include <utility>

#define BENCH_EXPORT extern "C" __attribute__((visibility("default")))

namespace bench_probe {

template <class Result, class... Types, size_t... Index>
const char* call(Result (*launcher)(Types...), void** values, std::index_sequence<Index...>) {
    auto run = [&] { return launcher(*static_cast<std::remove_reference_t<Types>*>(values[Index])...); };
    cudaError_t error = cudaSuccess;
    if constexpr (std::is_same_v<Result, cudaError_t>) error = run();
    else run();
    cudaError_t last = cudaGetLastError();
    return error || last ? cudaGetErrorString(error ? error : last) : nullptr;
}

template <class Result, class... Types> const char* call(Result (*launcher)(Types...), void** values) {
    return call(launcher, values, std::index_sequence_for<Types...>());
}

__global__ void anchor() {}

}  // namespace bench_probe

// A kernel of this library, by which the steps that are kernels find the module that its launchers use.
BENCH_EXPORT void* bench_anchor() {
    cudaFunction_t function = nullptr;
    cudaGetFuncBySymbol(&function, reinterpret_cast<const void*>(bench_probe::anchor));
    return function;
}

#define BENCH_LAUNCHER(index, ...) \
    BENCH_EXPORT const char* bench_launch_##index(void** values) { return bench_probe::call(&__VA_ARGS__, values); }
