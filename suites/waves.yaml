# What does one block more cost? It depends on what bounds the kernel: latency, the SM's FMA units, or DRAM.
use: staircase
params: {wave: sms * threads_per_sm / 256}
sweep:
  - size: {from: sms, to: 4 * wave, step: sms}
  - size: {from: sms + 1, to: 4 * wave, step: sms}
