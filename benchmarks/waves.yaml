# The tiled GEMM with `rows` rows of blocks, four blocks wide. Every block does the same work.
use: gemm
params: {m: rows * block, n: 4 * block, k: 1024}
sweep: {kernel: tiled, block: 16, rows: 1}
