# What every timer is given: eight kernels, all under 100 µs.
use: clocked.yaml
sweep:
  - {kernel: empty}
  - {kernel: spin, n: 10000}
  - {kernel: saxpy, n: [2^16, 2^20, 2^22, 2^24]}
  - {kernel: gemm, n: [256, 512]}
