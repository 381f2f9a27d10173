# Kernels that do $SLOWER percent more work than they declare, as a change to their source would make them.
arrays:
  x: {shape: n * 17 / 16, dtype: float32}
  y: {shape: n * 17 / 16, dtype: float32}
  sums: {shape: 2 * sms * 256, dtype: int32}
kernels:
  stream:
    source: slowed.cu
    args: [n, x, y]
    block: 256
    threads: n * (100 + $SLOWER) // 400
    defines: {SLOWER: $SLOWER}
  chain: {source: slowed.cu, args: [n, sums], block: 256, grid: 2 * sms, defines: {SLOWER: $SLOWER}}
sweep:
  - {kernel: stream, n: [2^22, 2^24]}
  - {kernel: chain, n: [2048, 8192, 65536]}
