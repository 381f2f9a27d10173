# `size` blocks that each do the same work, bound by three different things. `block` is a power of two from 32 up.
params: {size: sms, block: 256, hops: 2049, steps: 1024, words: 2^16}
arrays:
  ends: {shape: size, dtype: int32}
  sums: {shape: size * block, dtype: int32}
  x: {shape: size * words, dtype: uint32, fill: arange}
  total: {shape: 1, dtype: uint32, fill: zeros}
check: {size: 3, hops: 70, steps: 64, words: 2^12}
kernels:
  latency:
    source: chase.cu
    entry: chase
    args: [hops, ends]
    block: block
    grid: size
    expect: {ends: hops % block}
  fma:
    source: ../fma_probe/chains.cu
    entry: chains<float>
    args: [size * block, steps, 1, 1, sums]
    block: block
    grid: size
    expect: {sums: 8 * steps + 28}
    flops: 2 * 8 * steps * size * block
    unit: fp32
  dram:
    source: stream.cu
    entry: stream
    args: [words / 4, x, total]
    block: block
    grid: size
    expect: {total: size * words * (size * words - 1) / 2 % 2^32}
