# At what size does saxpy stop paying for its launch and start paying for memory, and what does a warm L2 hide?
use: saxpy
baseline: cupy
sweep:
  - size: {from: 2^12, to: 2^26, times: 4}
    block: [128, 256, 1024]
    cache: [cold, warm]
  - size: [2048, 2^28]
    block: [32, 128, 256, 512, 1000, 1024]
