# y += x, `count` times, over `size` floats that hold whole numbers.
params: {size: 2^14, n: size, block: 256, count: 16}
arrays:
  x: {shape: n, dtype: float32, fill: {integers: [1, 100]}}
  y: {shape: n, dtype: float32, fill: {integers: [1, 100]}}
expect: {y: y + count * x}
timing: {cache: warm}
check: {size: 1023}
kernels:
  stream: &each
    source: add.cu
    entry: add
    args: [n, 1, x, y]
    block: block
    threads: n
    repeat: count
    timing: {launch: stream}
  graph: {<<: *each, timing: {launch: graph}}
  fused: {<<: *each, timing: {launch: graph}, args: [n, count, x, y], repeat: 1}
