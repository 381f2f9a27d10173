# How fast are this card's tensor cores under lasting load?
use: tensor_probe
timing: {sustain: 0.2}
