# `size` blocks that each do the same work, bound by three different things. `block` is a power of two from 32 up.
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
    source: ../fma_probe/chains.cu
    # Two chains a thread: a block alone just fills its SM, and blocks finish in a steady order. With eight, they
    # overtake each other, and which SM ends up with an extra block changes from run to run.
    entry: chains<float, 2>
    args: [size * block, steps, 1, 1, sums]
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
