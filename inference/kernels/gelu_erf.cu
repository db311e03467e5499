// The exact GELU, in place, for classifier ViTs. cuBLASLt's epilogue has only the tanh form.
#include "device.cuh"

DEVICE float gelu(float x) { return 0.5f * x * (1 + erff(x * 0.70710678f)); }

KERNEL(gelu_erf, THREADS, Half2* values, size_t pairs) {
    const size_t index = static_cast<size_t>(blockIdx.x) * THREADS + threadIdx.x;
    if (index >= pairs) return;
    const float2 x = unpack(values[index]);
    values[index] = pack(gelu(x.x), gelu(x.y));
}
