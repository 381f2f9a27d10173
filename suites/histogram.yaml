# How much of a histogram's time is contention, and how does that depend on the data?
use: histogram
baseline: cupy
sweep:
  - size: [1e6, 2^24, 2^26]
    data: [uniform, skewed]
  - kernel: [privatised, coarsened, per_lane, cupy]
    size: 2^30
    data: [uniform, skewed]
