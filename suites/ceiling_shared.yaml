# How fast can this card read shared memory?
use: shared_probe
