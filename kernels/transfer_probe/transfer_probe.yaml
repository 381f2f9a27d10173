# Copies `size` 32-bit words between pinned host memory and the GPU.
params: {size: 2^23}
arrays:
  host: {shape: size, dtype: uint32, memory: pinned}
  card: {shape: size, dtype: uint32}
bytes: 4 * size
timing: {cache: warm}
kernels:
  host_to_device: {call: "copies.py:upload", expect: {card: host}}
  device_to_host: {call: "copies.py:download", expect: {host: card}}
