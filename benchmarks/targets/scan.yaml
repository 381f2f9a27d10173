# How does a prefix sum get down to one read and one write, and stop waiting for its neighbours?
use: scan
baseline: cub
sweep:
  size: [1e6, 2^24, 2^28]
  block: [256, 512]
