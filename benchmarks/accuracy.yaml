# From an empty kernel to one of several milliseconds.
use: clocked.yaml
sweep:
  - {kernel: empty, cache: [warm, cold]}
  - {kernel: spin, n: [10000, 100000], cache: [warm, cold]}
  - {kernel: [saxpy, five_saxpys], n: 2^11, cache: [warm, cold]}
  - {kernel: saxpy, n: {from: 2^12, to: 2^28, times: 4}, cache: [warm, cold]}
  - {kernel: gemm, n: [128, 256, 512, 1024, 2048, 3072], cache: [warm, cold]}
