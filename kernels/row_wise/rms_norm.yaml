# Each row of x over its root mean square, times a weight for each column. rows.yml has the other arrays and params.
use: rows.yml
params: {epsilon: 1e-6}
arrays:
  w: {shape: columns, dtype: dtype}
expect:
  y: x / sqrt(mean(x * x, axis=-1, keepdims=True) + epsilon) * w
flops: 4 * rows * columns
kernels:
  two_passes: &two_passes
    where: block % 32 == 0
    source: two_passes.cu
    entry: "two_passes<RmsNorm<{ctype(dtype)}>>"
    args: &args [rows, columns, x, y, {w: w, epsilon: epsilon}]
    block: block
    grid: rows
  vectorised:
    <<: *two_passes
    source: vectorised.cu
    entry: "vectorised<RmsNorm<{ctype(dtype)}>, {ragged_rows}>"
  in_registers:
    where: row_threads <= 1024
    source: in_registers.cu
    entry: "in_registers<RmsNorm<{ctype(dtype)}>, {ragged_rows}, {thread_packs}>"
    args: *args
    block: row_threads, block_rows
    grid: cdiv(rows, block_rows)
  clustered:
    where: 256 < row_threads <= 1024 * row_blocks
    source: clustered.cu
    entry: "clustered<RmsNorm<{ctype(dtype)}>, {ragged_rows}, {thread_packs}, {row_blocks}>"
    args: *args
    block: 32 * cdiv(row_threads, 32 * row_blocks)
    cluster: row_blocks
    grid: rows * row_blocks
  torch:
    call: library.py:rms_norm
