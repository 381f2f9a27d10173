# What does a launch cost in a graph?
use: launch_probe
