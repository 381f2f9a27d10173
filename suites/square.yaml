# With one load a thread, how far is an element-wise kernel from the roof, and what takes it there?
use: square
baseline: cupy
sweep:
  size: [2048, 2^16, 1e6, 2^24, 2^28]
  block: [32, 128, 256, 512, 1000, 1024]
