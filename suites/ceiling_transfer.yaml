# How fast is the link to the host?
use: transfer_probe
