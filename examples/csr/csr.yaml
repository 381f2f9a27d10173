# A sparse matrix-vector product. One function fills both index arrays, so that they agree.
params: {nonzeros: 16 * rows}
arrays:
  starts: {shape: rows + 1, dtype: int32, fill: "matrix.py:pattern"}
  columns: {shape: nonzeros, dtype: int32, fill: "matrix.py:pattern"}
  values: {shape: nonzeros, dtype: float32}
  x: {shape: rows, dtype: float32}
  y: {shape: rows, dtype: float32}
expect:
  y: matrix.py:product
flops: 2 * nonzeros
kernels:
  thread_per_row:
    source: csr.cu
    args: [rows, starts, columns, values, x, y]
    block: 128
    threads: rows
sweep:
  rows: [1001, 2^18]
