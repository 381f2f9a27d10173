# `size` blocks that each do the same work, bound by three different things. `block` is a power of two from 32 up,
# and `steps` a multiple of 128.
params: {size: sms, block: 256, hops: 2049, steps: 4096, words: 2^16}
arrays:
  ends: {shape: size, dtype: int32}
  sums: {shape: size * block, dtype: int32}
  x: {shape: size * words, dtype: uint32, fill: arange}
  total: {shape: 1, dtype: uint32, fill: zeros}
check: {size: 3, hops: 70, steps: 256, words: 2^12}
kernels:
  latency:
    source: chase.cu
    entry: chase
    args: [hops, ends]
    block: block
    grid: size
    expect: {ends: hops % block}
  fma:
    source: fma.cu
    entry: two_chains
    args: [steps, 1, sums]
    block: block
    grid: size
    expect: {sums: 2 * steps + 1}
    flops: 2 * 2 * steps * size * block
    unit: fp32
  dram:
    source: stream.cu
    entry: stream
    args: [words / 4, x, total]
    block: block
    grid: size
    expect: {total: size * words * (size * words - 1) / 2 % 2^32}
