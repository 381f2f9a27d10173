# What does an access pattern cost, when the bytes are the same?
use: copy
baseline: coalesced
sweep:
  size: [2^20, 2^26]
  stride: [2, 8, 32]
