# What do many small kernels cost when launched one by one, when replayed as a graph, and when fused into one?
use: launch
baseline: stream
sweep:
  count: [1, 4, 16, 64]
