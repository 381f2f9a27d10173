# Does a real kernel follow the roofline? These points climb the memory roof, turn the corner and run along the top.
use: intensity
sweep:
  count: [1, 2, 4, 8, 16, 32, 48, 64, 96, 128, 256, 512, 1024, 4096]
