# What does an access pattern cost, when the bytes are the same?
use: copy
baseline: cupy
sweep:
  - size: [2^20, 2^26, 2^28]
    stride: [2, 8, 32]
    misalignment: [1, 8]
  - kernel: vectorised
    size: [2^20, 2^26, 2^28]
    block: [128, 512]
