# How many FMAs can this card do outside its tensor cores?
use: fma_probe
