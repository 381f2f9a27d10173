# y = x transposed, in floats. `size` sets both sides. A block is 32 threads wide, and `block` threads in all.
params: {size: 8192, rows: size, columns: size, block: 256}
arrays:
  x: {shape: [rows, columns], dtype: float32}
  y: {shape: [columns, rows], dtype: float32}
expect: {y: x.T}
tolerance: exact
check:
  - size: 67
  - rows, columns: [[33, 70], [1, 130], [68, 132]]
kernels:
  naive:
    source: naive.cu
    args: [rows, columns, x, y]
    block: 32, block / 32
    threads: columns, rows
  shared_tile: &tile
    source: shared_tile.cu
    entry: shared_tile<{block / 32}>
    args: [rows, columns, x, y]
    block: 32, block / 32
    grid: cdiv(columns, 32), cdiv(rows, 32)
  padded:
    <<: *tile
    source: padded.cu
    entry: padded<{block / 32}>
  vectorised:
    source: vectorised.cu
    entry: "vectorised<{1 if rows % 4 == columns % 4 == 0 else 0}>"
    args: [rows, columns, x, y]
    block: 256
    grid: cdiv(rows, 64) * cdiv(columns, 64)
  cupy:
    call: library.py:transpose
