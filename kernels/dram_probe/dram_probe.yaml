# Streams `size` 32-bit words through DRAM, 16 bytes an access and `depth` accesses a thread.
# `size` is a multiple of 4.
params: {size: 2^28, block: 256, depth: 4}
arrays:
  x: {shape: size, dtype: uint32, fill: arange}
  y: {shape: size, dtype: uint32, fill: zeros, role: out}
  total: {shape: 1, dtype: uint32, fill: zeros}
check: {size: [4, 70004]}
kernels:
  dram_read:
    source: read.cu
    entry: "read_all<{depth}>"
    args: [size / 4, x, total]
    block: block
    threads: cdiv(size / 4, depth)
    expect: {total: size * (size - 1) / 2 % 2^32}
  dram_write:
    source: write.cu
    entry: "write_all<{depth}>"
    args: [size / 4, y]
    block: block
    threads: cdiv(size / 4, depth)
    expect: {y: 123456789}
  dram_copy:
    source: copy.cu
    entry: "copy_all<{depth}>"
    args: [size / 4, x, y]
    block: block
    threads: cdiv(size / 4, depth)
    expect: {y: x}
