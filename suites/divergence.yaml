# What does a branch cost when the threads of a warp disagree about it?
use: divergence
baseline: branchy
sweep:
  run: [1, 4, 16, 32, 48, 64, 96, 256]
