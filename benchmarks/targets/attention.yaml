# What do tiles and the online softmax win, and how much is then left to the tensor cores?
use: attention
baseline: flash
sweep:
  length: [500, 2048]
