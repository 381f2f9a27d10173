# `size` threads each load 16 bytes from shared memory `loads` times, a multiple of 16, with no bank conflicts.
params: {size: 2 * sms * threads_per_sm, block: 256, loads: 1024}
arrays:
  sums: {shape: size, dtype: uint32, fill: zeros, role: out}
expect:
  sums: 10 * loads
bytes: 16 * loads * size
timing: {cache: warm}
check: {size: 2 * block + 5, loads: 32}
kernels:
  shared:
    source: load.cu
    entry: load_shared
    args: [size, loads, sums]
    block: block
    threads: size
