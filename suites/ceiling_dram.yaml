# How fast can this card read, write and copy DRAM?
use: dram_probe
sweep:
  size: [2^26, 2^29]   # a card with little memory skips the larger
  kernel, block, depth: [[dram_read, 512, 2], [dram_write, 256, 1], [dram_write, 256, 4], [dram_copy, 512, 1]]
