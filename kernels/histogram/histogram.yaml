# Counts `size` bytes into 256 bins. `data` is uniform over them all, or skewed into four.
# `counts` holds zeros when a kernel is checked; the bundled ones clear it all the same.
params: {size: 2^24, n: size, block: 1024, data: uniform}
arrays:
  x: {shape: n, dtype: uint8, fill: {integers: [0, "4 if data == 'skewed' else 256"]}}
  counts: {shape: 256, dtype: uint32, fill: zeros}
expect:
  counts: bincount(x, minlength=256)
bytes: n
check:
  - size: [1, 1023, 70001]
  - n: 4099
kernels:
  global_atomics:
    steps:
      - &clear {source: ../clear.cu, entry: clear<unsigned>, args: [counts], block: 256, grid: 1}
      - &each {source: global_atomics.cu, args: [n, x, counts], block: block, threads: n}
  privatised:
    steps: [*clear, {<<: *each, source: privatised.cu}]
  coarsened:
    steps:
      - *clear
      - &wave
        source: coarsened.cu
        args: [n, x, counts]
        block: block
        grid: min(resident_blocks, cdiv(n, 16 * block))
  per_lane:
    steps: [*clear, {<<: *wave, source: per_lane.cu}]
  cupy:
    call: library.py:count
