# A filter in __constant__ memory, struct arguments, and a null pointer for a bias that is not wanted.
params: {height: size, width: size, taps: 5}
arrays:
  image: {shape: [height + taps - 1, width + taps - 1], dtype: float32}
  weights: {shape: [taps, taps], dtype: float32}
  result: {shape: [height, width], dtype: float32}
expect:
  result: reference.py:correlate
flops: 2 * taps^2 * height * width
check: {size: 37}
kernels:
  convolve:
    source: convolution.cu
    defines: {TAPS: taps}
    symbols: {filter: weights}
    args:
      - {pixels: image, size: {x: width + taps - 1, y: height + taps - 1}}
      - {pixels: result, size: {x: width, y: height}}
      - null
    block: 32, 8
    threads: width, height
sweep:
  size: [500, 4096]
