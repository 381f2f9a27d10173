# What do a shared-memory tile, and then one column of padding, gain a transpose?
use: transpose
baseline: naive
sweep:
  size: [1000, 2048, 8192]
  block: [128, 256]
