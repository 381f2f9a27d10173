# The chain of slowed.yaml in Triton, $SLOWER percent longer.
params: {turns: n + (n + 60) * $SLOWER // 100}
arrays:
  sums: {shape: 32, dtype: float32}
kernels:
  chain: {call: "slowed_triton.py:chain"}
sweep: {n: [540, 1540, 9940]}
