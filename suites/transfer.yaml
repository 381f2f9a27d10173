# What does pinning host memory gain a transfer, and how large must one be to fill the link?
use: transfer
baseline: pageable_upload
sweep:
  size: {from: 2^8, to: 2^24, times: 16}
