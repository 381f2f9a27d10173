# The softmax of each row of x. rows.yml has the arrays and the params.
use: rows.yml
expect:
  y: softmax(x, axis=-1)
flops: 5 * rows * columns
kernels:
  two_passes: &two_passes
    where: block % 32 == 0
    source: two_passes.cu
    entry: "two_passes<Softmax<{ctype(dtype)}>>"
    args: &args [rows, columns, x, y, {}]
    options: &flush -ftz=true   # Subnormal results would cost each exponential three more instructions.
    block: block
    grid: rows
  vectorised:
    <<: *two_passes
    source: vectorised.cu
    entry: "vectorised<Softmax<{ctype(dtype)}>, {ragged_rows}>"
  in_registers:
    where: row_threads <= 1024
    source: in_registers.cu
    entry: "in_registers<Softmax<{ctype(dtype)}>, {ragged_rows}, {thread_packs}>"
    args: *args
    options: *flush
    block: row_threads, block_rows
    grid: cdiv(rows, block_rows)
  clustered:
    where: 256 < row_threads <= 1024 * row_blocks
    source: clustered.cu
    entry: "clustered<Softmax<{ctype(dtype)}>, {ragged_rows}, {thread_packs}, {row_blocks}>"
    args: *args
    options: *flush
    block: 32 * cdiv(row_threads, 32 * row_blocks)
    cluster: row_blocks
    grid: rows * row_blocks
  torch:
    call: library.py:softmax
