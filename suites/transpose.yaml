# What do a shared-memory tile, one column of padding, and then wide accesses gain a transpose?
use: transpose
baseline: cupy
sweep:
  size: [1000, 2048, 8192, 16384]
  block: [128, 256]
