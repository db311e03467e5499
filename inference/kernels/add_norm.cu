// Adds a layer's output to the f32 residual and normalises the sum for the next layer, in one pass over memory.
#include "rows.cuh"

// residual[row] = base[row % base_rows] + delta[row], and out[row] is its layer norm.
// `base` is the residual itself, or the position table at the first layer.
KERNEL(add_norm, THREADS, const float2* base, int base_rows, const Half2* delta, const float2* gain,
       const float2* bias, float epsilon, int rows, float2* residual, Half2* out) {
    const int row = row_of_this_warp(), lane = threadIdx.x % 32;
    if (row >= rows) return;
    const size_t start = static_cast<size_t>(row) * ROW_PAIRS + lane;
    base += static_cast<size_t>(row % base_rows) * ROW_PAIRS + lane;

    // Every load comes before the first store: `base` may be `residual`, so the compiler cannot move one past it.
    float2 values[LANE_PAIRS];
    float sum = 0;
#pragma unroll
    for (int i = 0; i < LANE_PAIRS; ++i) {
        const float2 before = base[32 * i], change = unpack(delta[start + 32 * i]);
        values[i] = {before.x + change.x, before.y + change.y};
        sum += values[i].x + values[i].y;
    }
    const float mean = warp_sum(sum) / WIDTH;

    float squares = 0;
#pragma unroll
    for (int i = 0; i < LANE_PAIRS; ++i) {
        residual[start + 32 * i] = values[i];
        values[i] = {values[i].x - mean, values[i].y - mean};
        squares += values[i].x * values[i].x + values[i].y * values[i].y;
    }
    const float scale = 1 / sqrtf(warp_sum(squares) / WIDTH + epsilon);

#pragma unroll
    for (int i = 0; i < LANE_PAIRS; ++i) {
        const float2 g = gain[lane + 32 * i], b = bias[lane + 32 * i];
        out[start + 32 * i] = pack(values[i].x * scale * g.x + b.x, values[i].y * scale * g.y + b.y);
    }
}
