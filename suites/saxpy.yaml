# At what size does saxpy stop paying for its launch and start paying for memory, and what does a warm L2 hide?
use: saxpy
baseline: per_element
sweep:
  size: {from: 2^12, to: 2^26, times: 4}
  block: [128, 256, 1024]
  cache: [cold, warm]
