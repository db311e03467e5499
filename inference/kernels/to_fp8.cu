// Quantises a matrix of weights from f16 to FP8.
#include "rows.cuh"

KERNEL(to_fp8, THREADS, const Half8* in, size_t vectors, float scale, Fp8x8* out) {
    const size_t index = static_cast<size_t>(blockIdx.x) * THREADS + threadIdx.x;
    if (index >= vectors) return;
    F32x8 values = to_floats(in[index]);
    FOR_EIGHT(j) values.at[j] *= scale;
    out[index] = to_fp8x8(values);
}
