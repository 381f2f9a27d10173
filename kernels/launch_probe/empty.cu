// The least that a launch can cost.
extern "C" __global__ void empty() {}
