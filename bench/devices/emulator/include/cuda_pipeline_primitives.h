// Asynchronous copies, done at once. A missing wait therefore goes unseen; a missing barrier does not.
#pragma once

inline void __pipeline_memcpy_async(void* target, const void* source, size_t size, size_t zeros = 0, BENCH_SITE) {
    if ((size_t(target) | size_t(source)) % size)
        bench_emulator::fail(bench_emulator::crashed, site, "a misaligned asynchronous copy");
    memcpy(target, source, size - zeros);
    memset(static_cast<char*>(target) + size - zeros, 0, zeros);
}
inline void __pipeline_commit() {}
inline void __pipeline_wait_prior(size_t) {}
