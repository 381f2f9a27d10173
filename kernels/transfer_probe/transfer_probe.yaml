# Copies `size` 32-bit words between pinned host memory and the GPU.
params: {size: 2^23}
arrays:
  pinned: {shape: size, dtype: uint32, memory: pinned}
  card: {shape: size, dtype: uint32}
bytes: 4 * size
timing: {cache: warm}
kernels:
  host_to_device: {call: "../transfer/copies.py:pinned_upload", expect: {card: pinned}}
  device_to_host: {call: "../transfer/copies.py:pinned_download", expect: {pinned: card}}
