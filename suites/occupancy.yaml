# How many resident threads does it take to hide DRAM's latency, and can loads in flight stand in for them?
use: occupancy
sweep:
  resident: [1, 2, 3, 4, 6, 8, 12, 16, 24, 32]
  depth: [1, 2, 4, 8]
