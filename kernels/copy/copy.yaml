# y = x over `size` floats.
params: {size: 2^26, n: size, block: 256, stride: 32, misalignment: 1}
arrays:
  x: {shape: n, dtype: float32}
  y: {shape: n, dtype: float32}
expect: {y: x}
tolerance: exact
check:
  - size: [1, 1023, 70001]
  - n: 4099
kernels:
  strided:
    source: strided.cu
    args: [n, stride, x, y]
    block: block
    threads: cdiv(n, stride) * stride
  coalesced:
    source: coalesced.cu
    args: [n, x, y]
    block: block
    threads: n
  misaligned:
    source: misaligned.cu
    args: [n, misalignment, x, y]
    block: block
    threads: n + 32
  vectorised:
    source: vectorised.cu
    args: [n, x, y]
    block: block
    threads: cdiv(n, 4)
  cupy:
    call: library.py:copy
