# `size` threads each run 8 independent chains of `steps` fused multiply-adds, a multiple of 64.
# Every step adds 1, so the result counts them; fp16 stops counting at 2,048. One full wave has no tail.
params: {size: sms * threads_per_sm, block: 256, steps: 8192}
arrays:
  sums: {shape: size, dtype: int32, fill: zeros, role: out}
expect:
  sums: 8 * steps + 28
flops: 2 * 8 * steps * size
timing: {cache: warm}
check: {size: block + 5, steps: 128}
kernels:
  fp32: &chains
    source: chains.cu
    entry: chains<float>
    args: [size, steps, 1, 1, sums]
    block: block
    threads: size
    unit: fp32
  fp64: {<<: *chains, entry: "chains<double, double>", unit: fp64}
  half2:
    <<: *chains
    entry: chains<__half2>
    unit: half2
    flops: 4 * 8 * steps * size
    expect:
      sums: min(8 * steps + 28, 8 * 2048)
