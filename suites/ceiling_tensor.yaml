# How fast are this card's tensor cores in a burst, before the power limit pulls the clock down?
use: tensor_probe
