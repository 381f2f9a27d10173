# Three launches timed as one. They pass each row's statistics through scratch arrays.
params: {width: 1024, block: 256, epsilon: 1e-5}
arrays:
  x: {shape: [rows, width], dtype: float32, fill: normal}
  gain: {shape: width, dtype: float32}
  bias: {shape: width, dtype: float32}
  y: {shape: [rows, width], dtype: float32}
  means: {shape: rows, dtype: float32, role: scratch}
  scales: {shape: rows, dtype: float32, role: scratch}
expect:
  y: (x - mean(x, axis=1, keepdims=True)) / sqrt(var(x, axis=1, keepdims=True) + epsilon) * gain + bias
flops: 8 * rows * width
check: {rows: 5, width: 333}
kernels:
  three_launches:
    source: layer_norm.cu
    block: block
    threads: 32 * rows
    steps:
      - {entry: row_means, args: [rows, width, x, means]}
      - {entry: row_scales, args: [rows, width, epsilon, x, means, scales]}
      - {entry: normalise, args: [rows, width, x, means, scales, gain, bias, y], threads: rows * width}
sweep:
  rows: [1000, 32768]
