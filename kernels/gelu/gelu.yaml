# GELU in its tanh form over `size` floats. Every kernel is credited with one read and one write, whatever it moves.
params: {size: 2^24, n: size, block: 256}
arrays:
  x: {shape: n, dtype: float32, fill: {uniform: [-4, 4]}}
  y: {shape: n, dtype: float32}
expect:
  y: 0.5 * x * (1 + tanh(sqrt(2 / pi) * (x + 0.044715 * x^3)))
flops: 8 * n
check:
  - size: [1, 1023, 70001]
  - n: 4099
kernels:
  cupy:
    call: library.py:separate
  cupy_fuse:
    call: library.py:fuse
  fused:
    source: fused.cu
    args: [n, x, y]
    block: block
    threads: cdiv(n, 4)
