# Attention in fp16, with a batched reference. It runs on the FMA units, so its roof is fp32 and not the dtype's.
params: {heads: 32, width: 32, scale: 1 / sqrt(width)}
arrays:
  q: &input {shape: [heads, length, width], dtype: half, fill: normal}
  k: *input
  v: *input
  out: {shape: [heads, length, width], dtype: half}
expect:
  out: softmax(scale * (q @ k.mT), axis=-1) @ v
flops: 4 * heads * length^2 * width
unit: fp32
check: {heads: 2, length: 70}
kernels:
  attention:
    source: attention.cu
    entry: "attention<{width}>"
    args: [q, k, v, out, length, scale]
    block: 64, 1
    threads: length, heads
sweep:
  length: [250, 1024]
