# Copies `size` 32-bit words between the host and the GPU. The driver stages pageable memory through a pinned buffer.
params: {size: 2^23}
arrays:
  pinned: {shape: size, dtype: uint32, memory: pinned}
  pageable: {shape: size, dtype: uint32, memory: pageable}
  card: {shape: size, dtype: uint32}
bytes: 4 * size
timing: {cache: warm}
kernels:
  pageable_upload: {call: "copies.py:pageable_upload", expect: {card: pageable}}
  pageable_download: {call: "copies.py:pageable_download", expect: {pageable: card}}
  pinned_upload: {call: "copies.py:pinned_upload", expect: {card: pinned}}
  pinned_download: {call: "copies.py:pinned_download", expect: {pinned: card}}
