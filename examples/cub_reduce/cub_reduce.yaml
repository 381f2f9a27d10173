# A host function that calls CUB with a device lambda. Its workspace is a scratch array.
params: {room: 2^20}
arrays:
  x: {shape: n, dtype: float32}
  total: {shape: 1, dtype: float32}
  workspace: {shape: room, dtype: uint8, role: scratch}
expect:
  total: sum(x)
flops: n
kernels:
  cub:
    source: cub_reduce.cu
    launcher: sum
    args: [n, x, total, workspace, room]
sweep:
  n: [100003, 2^26]
