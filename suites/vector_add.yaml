# How much does the block size matter to the simplest kernel there is?
use: vector_add
baseline: cupy
sweep:
  size: [2048, 2^16, 1e6, 2^22, 2^24, 2^26]
  block: [32, 128, 256, 1000, 1024]
