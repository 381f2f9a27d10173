# Three planes of `size` bytes to one of luma.
params: {size: 2^24, n: size, block: 256}
arrays:
  r: {shape: n, dtype: uint8}
  g: {shape: n, dtype: uint8}
  b: {shape: n, dtype: uint8}
  gray: {shape: n, dtype: uint8}
expect:
  gray: 0.2989 * r + 0.5870 * g + 0.1140 * b
flops: 5 * n
unit: fp32
check:
  - size: [1, 1023, 70001]
  - n: 4099
kernels:
  double_literals: &pixel
    source: double_literals.cu
    args: [n, r, g, b, gray]
    block: block
    threads: n
  float_literals: {<<: *pixel, source: float_literals.cu}
  vectorised: {<<: *pixel, source: vectorised.cu, threads: "cdiv(n, 16)"}
  cupy:
    call: library.py:convert
