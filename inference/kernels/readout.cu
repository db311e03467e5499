// From each tile's feature to its unit embedding and its score. src/readout.rs is the reference.
#include "rows.cuh"

// A tile's feature is row `tile * row_step` of `delta`, plus that of `residual` unless it is null.
KERNEL(readout, THREADS, const float2* residual, const Half2* delta, int row_step, const float2* weights,
       const float* bias, int classes, int unit_input, int tiles, float* scores, float2* embeddings) {
    const int tile = row_of_this_warp(), lane = threadIdx.x % 32;
    if (tile >= tiles) return;
    const size_t start = static_cast<size_t>(tile) * row_step * ROW_PAIRS + lane;

    float2 feature[LANE_PAIRS];
    float squares = 0;
#pragma unroll
    for (int i = 0; i < LANE_PAIRS; ++i) {
        const float2 before = residual ? residual[start + 32 * i] : float2{0, 0};
        const float2 change = unpack(delta[start + 32 * i]);
        feature[i] = {before.x + change.x, before.y + change.y};
        squares += feature[i].x * feature[i].x + feature[i].y * feature[i].y;
    }
    const float scale = 1 / sqrtf(warp_sum(squares));
#pragma unroll
    for (int i = 0; i < LANE_PAIRS; ++i) {
        embeddings[tile * ROW_PAIRS + lane + 32 * i] = {feature[i].x * scale, feature[i].y * scale};
    }

    // A running softmax: the likeliest class has the probability 1 / total.
    float largest = -1e30f, total = 0;
    for (int index = 0; index < classes; ++index) {
        float sum = 0;
#pragma unroll
        for (int i = 0; i < LANE_PAIRS; ++i) {
            const float2 weight = weights[index * ROW_PAIRS + lane + 32 * i];
            sum += weight.x * feature[i].x + weight.y * feature[i].y;
        }
        const float logit = warp_sum(sum) * (unit_input ? scale : 1) + bias[index];
        const float next = fmaxf(largest, logit);
        total = classes == 1 ? 1 + expf(-logit) : total * expf(largest - next) + expf(logit - next);
        largest = next;
    }
    if (lane == 0) scores[tile] = 1 / total;
}
