# Too many configurations to try them all. tuning.py gives Kernel Tuner the same sweep and `where`.
arrays:
  a: {shape: [n, n], dtype: float32}
  b: {shape: [n, n], dtype: float32}
  c: {shape: [n, n], dtype: float32}
expect: {c: a @ b}
flops: 2 * n^3
kernels:
  searched_gemm:
    source: searched_gemm.cu
    defines: {block_size_x: block_size_x, block_size_y: block_size_y, tile_x: tile_x, tile_y: tile_y, depth: depth,
      width: width, run: run, pad: pad, buffers: buffers, unrolled: unrolled, band: band, min_blocks: min_blocks}
    args: [n, a, b, c]
    block: block_size_x, block_size_y
    threads: n / tile_x, n / tile_y
sweep:
  n: [2048]
  block_size_x: [4, 8, 16, 32, 64]
  block_size_y: [4, 8, 16, 32]
  tile_x: [1, 2, 4, 8, 16]
  tile_y: [1, 2, 4, 8, 16]
  depth: [8, 16, 32]
  width: [1, 2, 4]
  run: [1, 2, 4]
  pad: [0, 4]
  buffers: [1, 2]
  unrolled: [2, 4, 8]
  band: [1, 8]
  min_blocks: [1, 2]
where:
  - block_size_x * block_size_y >= 64
  - block_size_x * block_size_y <= 512
  - block_size_x * tile_x <= 256
  - block_size_y * tile_y <= 256
  - tile_x * tile_y <= 128
  - 4 * buffers * depth * (block_size_x * tile_x + block_size_y * tile_y + pad) <= 49152
