# `size` blocks that do nothing.
params: {size: 1, block: 32}
kernels:
  launch: {source: empty.cu, entry: empty, block: block, grid: size}
