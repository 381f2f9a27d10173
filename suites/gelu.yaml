# What does it cost to write each intermediate to memory, and how much of that does fusing win back?
use: gelu
baseline: cupy_fuse
sweep:
  size: [2^16, 1e6, 2^24, 2^28]
  block: [128, 256, 512]
