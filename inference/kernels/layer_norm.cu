// Layer norm in one pass over memory: each row is read once, and written in the format of the next GEMM.
#include "rows.cuh"

KERNEL(layer_norm, THREADS, const Half8* in, const F32x8* gain, const F32x8* bias, float epsilon, int rows, int fp8,
       void* out) {
    const int row = row_of_this_warp();
    if (row >= rows) return;
    const size_t start = static_cast<size_t>(row) * ROW_VECTORS;

    F32x8 values[LANE_VECTORS];
    float sum = 0, squares = 0;
    FOR_LANE_VECTORS(i, vector) {
        values[i] = to_floats(in[start + vector]);
        FOR_EIGHT(j) {
            sum += values[i].at[j];
            squares += values[i].at[j] * values[i].at[j];
        }
    }
    const float mean = warp_sum(sum) / WIDTH;
    const float scale = 1 / sqrtf(fmaxf(warp_sum(squares) / WIDTH - mean * mean, 0) + epsilon);

    FOR_LANE_VECTORS(i, vector) {
        const F32x8 g = gain[vector], b = bias[vector];
        FOR_EIGHT(j) values[i].at[j] = (values[i].at[j] - mean) * scale * g.at[j] + b.at[j];
        if (fp8) static_cast<Fp8x8*>(out)[start + vector] = to_fp8x8(values[i]);
        else static_cast<Half8*>(out)[start + vector] = to_halves(values[i]);
    }
}
