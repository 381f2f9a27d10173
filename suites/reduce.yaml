# How does a sum get from a queue at one address to the speed of reading?
use: reduce
baseline: cupy
sweep:
  - size: [2^16, 1e6, 2^24]
    block: [256, 1024]
  - kernel: [shared_tree, shuffles, cupy]
    size: 2^28
    block: [256, 1024]
