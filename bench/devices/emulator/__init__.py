"""CUDA C++ run on the CPU through the host's compiler. It verifies, and times nothing."""
