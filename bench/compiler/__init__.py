"""NVRTC and nvcc: binaries, resources, signatures and their cache. Needs no GPU."""
