# What do a missing f and one-byte accesses cost?
use: rgb2gray
baseline: cupy
sweep:
  size: [2^16, 1920 * 1080, 2^24, 2^28]
  block: [128, 256, 512]
