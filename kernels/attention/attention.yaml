# Self-attention, forward. Each `group` heads of q in a row share one head of k and v. `causal` is 1 or 0.
params:
  length: 2048
  batch: 1
  heads: 32
  group: 4
  width: 128
  causal: 1
  scale: 1 / sqrt(width)
  dtype: bfloat16
  block: 128
arrays:
  q: {shape: [batch, heads, length, width], dtype: dtype, fill: normal}
  k: &shared {shape: [batch, heads / group, length, width], dtype: dtype, fill: normal}
  v: *shared
  out: {shape: [batch, heads, length, width], dtype: dtype}
expect:
  out: reference.py:attention
# Two products, over the pairs of a query and a key that the mask lets through.
flops: 4 * batch * heads * width * (length * (length + 1) / 2 if causal else length^2)
check:
  - batch, heads, group, length: [[2, 2, 2, 1], [1, 4, 2, 70], [1, 1, 1, 131]]
kernels:
  plain:
    where: block % 32 == 0
    source: plain.cu
    entry: "plain<{ctype(dtype)}, {width}>"
    args: &args [length, group, causal, scale, q, k, v, out]
    block: block
    grid: length, batch * heads
    shared: 4 * length
    unit: fp32
  tiled:
    where: width % 32 == 0
    source: tiled.cu
    entry: "tiled<{ctype(dtype)}, {width}>"
    args: *args
    block: 128
    grid: cdiv(length, 64), batch * heads
    shared: 4 * (96 * (width + 4) + 64 * 36)
    unit: fp32
  math: {call: "library.py:math", unit: fp32}
  efficient: {call: "library.py:efficient"}
  flash: {call: "library.py:flash"}
  cudnn: {call: "library.py:cudnn"}
