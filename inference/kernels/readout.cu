// From each tile's feature to its unit embedding and its score. src/readout.rs is the reference.
#include "rows.cuh"

// A tile's feature is row `tile * row_step` of `features`.
KERNEL(readout, THREADS, const Half8* features, int row_step, const F32x8* weights, const float* bias, int classes,
       int unit_input, int tiles, float* scores, F32x8* embeddings) {
    const int tile = row_of_this_warp();
    if (tile >= tiles) return;

    F32x8 feature[LANE_VECTORS];
    float squares = 0;
    FOR_LANE_VECTORS(i, vector) {
        feature[i] = to_floats(features[static_cast<size_t>(tile) * row_step * ROW_VECTORS + vector]);
        FOR_EIGHT(j) squares += feature[i].at[j] * feature[i].at[j];
    }
    const float scale = 1 / sqrtf(warp_sum(squares));
    FOR_LANE_VECTORS(i, vector) {
        F32x8 unit;
        FOR_EIGHT(j) unit.at[j] = feature[i].at[j] * scale;
        embeddings[tile * ROW_VECTORS + vector] = unit;
    }

    // An online softmax: the likeliest class has the probability 1 / total.
    float max_logit = -1e30f, total = 0;
    for (int index = 0; index < classes; ++index) {
        float sum = 0;
        FOR_LANE_VECTORS(i, vector) {
            const F32x8 weight = weights[index * ROW_VECTORS + vector];
            FOR_EIGHT(j) sum += weight.at[j] * feature[i].at[j];
        }
        const float logit = warp_sum(sum) * (unit_input ? scale : 1) + bias[index];
        const float next = fmaxf(max_logit, logit);
        total = classes == 1 ? 1 + expf(-logit) : total * expf(max_logit - next) + expf(logit - next);
        max_logit = next;
    }
    if (threadIdx.x % 32 == 0) scores[tile] = 1 / total;
}
