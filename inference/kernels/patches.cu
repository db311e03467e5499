// From tile bytes to normalised patches. One block a token and tile; each thread takes two neighbouring pixels.
#include "rows.cuh"

// `tiles` holds each tile's address, so one captured graph serves any slot and any choice of tiles.
// `pixel_transform` holds a scale for each colour channel, then an offset for each.
// The residual starts as the table of positions, to which the first GEMM adds.
KERNEL(patches, THREADS, const unsigned* const* tiles, const float* pixel_transform, const Half8* positions, Half2* out,
       Half8* residual) {
    constexpr int PAIRS = PATCH_SIZE * PATCH_SIZE / 2;
    const int patch = static_cast<int>(blockIdx.x) - CLASS_TOKENS;
    const unsigned* tile = tiles[blockIdx.y];
    const size_t row = static_cast<size_t>(blockIdx.y) * TOKENS + blockIdx.x;
    out += row * 3 * PAIRS;
    for (int vector = threadIdx.x; vector < ROW_VECTORS; vector += THREADS)
        residual[row * ROW_VECTORS + vector] = positions[blockIdx.x * ROW_VECTORS + vector];

    for (int pair = threadIdx.x; pair < PAIRS; pair += THREADS) {
        if (patch < 0) {  // A class token is a patch of zeros.
            out[pair] = out[PAIRS + pair] = out[2 * PAIRS + pair] = 0;
            continue;
        }
        const int y = patch / PATCHES_PER_SIDE * PATCH_SIZE + 2 * pair / PATCH_SIZE;
        const int x = patch % PATCHES_PER_SIDE * PATCH_SIZE + 2 * pair % PATCH_SIZE;
        const unsigned left = tile[y * PATCHES_PER_SIDE * PATCH_SIZE + x],
                       right = tile[y * PATCHES_PER_SIDE * PATCH_SIZE + x + 1];
#pragma unroll
        for (int channel = 0; channel < 3; ++channel) {
            const float scale = pixel_transform[channel], offset = pixel_transform[3 + channel];
            out[channel * PAIRS + pair] =
                pack((left >> 8 * channel & 255) * scale + offset, (right >> 8 * channel & 255) * scale + offset);
        }
    }
}
