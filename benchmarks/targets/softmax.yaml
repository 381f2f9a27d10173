# How does a row's softmax get to the speed of a copy, however long the row?
use: softmax
baseline: torch
params: {size: 2^29}
sweep:
  columns: [1024, 4096, 16384, 32768, 50257, 65536, 131072]
