# How much do the block size and the width of an access matter to the simplest kernel there is?
use: vector_add
baseline: cupy
sweep:
  size: [2048, 2^16, 1e6, 2^22, 2^24, 2^26, 2^28]
  block: [32, 128, 256, 512, 1000, 1024]
