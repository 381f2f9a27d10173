# How fast can this card read from L2?
use: l2_probe
sweep:
  # A sixth of L2: a card with two partitions keeps a copy of the data in each.
  size: max(l2_bytes // 24 // 2^16, 1) * 2^16
