# How does a row's RMSNorm get to the speed of a copy, however long the row?
use: rms_norm
baseline: torch
sweep:
  size: 2^29
  columns: [1024, 4096, 16384, 32768, 50257, 65536, 131072]
