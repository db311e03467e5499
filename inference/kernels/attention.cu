// Attention on tensor cores with a running softmax, so that its weights never reach memory
// (Dao, "FlashAttention-2", 2023). Heads are 64 wide.
//
// A block takes one head of one tile (grid z is the tile, y the head), and each warp 16 queries. Keys and values pass
// through shared memory in chunks; the next chunk is copied while this one is used.
// In a 16x8 fragment, lane l holds column 2 (l % 4) and the next: of row l / 4 in elements 0 and 1, and of
// row l / 4 + 8 in elements 2 and 3.
#include "device.cuh"

constexpr int HEAD_PAIRS = 32;
constexpr int CHUNK = 64;
constexpr int GROUPS = CHUNK / 16;
constexpr float MASKED = -1e30f;
// 1 / sqrt(64), times log2(e) because the exponential has base 2.
constexpr float LOGIT_SCALE = 0.125f * 1.44269504f;

// 16 bytes of padding put the eight rows of a matrix in different banks.
struct alignas(16) Chunk {
    Half2 keys[CHUNK][HEAD_PAIRS + 4];
    Half2 values[CHUNK][HEAD_PAIRS + 4];
};

// Rows past the last token repeat it. They are masked, but must hold finite numbers.
DEVICE void start_chunk(Chunk& chunk, const Half2* keys, int stride, int first) {
    for (int piece = threadIdx.x; piece < CHUNK * 8; piece += 32 * ATTENTION_WARPS) {
        const int row = piece / 8, pair = piece % 8 * 4;
        if (first + row / 16 * 16 >= TOKENS) break;
        const Half2* key = keys + (first + row < TOKENS ? first + row : TOKENS - 1) * stride + pair;
        start_copy(&chunk.keys[row][pair], key);
        start_copy(&chunk.values[row][pair], key + WIDTH / 2);
    }
}

// What a warp knows of its 16 queries after some chunks. Index h is for row l / 4 + 8 h.
struct Running {
    float largest[2] = {MASKED, MASKED};
    float total[2] = {};  // Over this lane's columns only.
    float out[8][4] = {};
};

DEVICE void attend_chunk(Running& state, const Half2 (&query)[4][4], const Chunk& chunk, int keys_left) {
    const int lane = threadIdx.x % 32;
    float logits[2 * GROUPS][4] = {};
#pragma unroll
    for (int group = 0; group < GROUPS; ++group) {
        if (16 * group >= keys_left) continue;
#pragma unroll
        for (int depth = 0; depth < 4; ++depth) {
            Half2 keys[4];
            load_matrices(keys, &chunk.keys[16 * group + lane / 16 * 8 + lane % 8][8 * depth + lane / 8 % 2 * 4]);
            multiply_add(logits[2 * group], query[depth], keys[0], keys[1]);
            multiply_add(logits[2 * group + 1], query[depth], keys[2], keys[3]);
        }
    }

    Half2 weights[GROUPS][4];
#pragma unroll
    for (int h = 0; h < 2; ++h) {
        float largest = state.largest[h];
#pragma unroll
        for (int i = 0; i < 4 * GROUPS; ++i) {
            float& logit = logits[i / 2][2 * h + i % 2];
            logit = i / 2 * 8 + lane % 4 * 2 + i % 2 < keys_left ? logit * LOGIT_SCALE : MASKED;
            largest = fmaxf(largest, logit);
        }
        largest = fmaxf(largest, swap_lanes(largest, 1));
        largest = fmaxf(largest, swap_lanes(largest, 2));
        const float fade = fast_exp2(state.largest[h] - largest);
        state.largest[h] = largest;
        state.total[h] *= fade;
#pragma unroll
        for (int i = 0; i < 16; ++i) state.out[i / 2][2 * h + i % 2] *= fade;
        // Two neighbouring 16x8 results are laid out just as one 16x16 operand.
#pragma unroll
        for (int i = 0; i < 2 * GROUPS; ++i) {
            const float first = fast_exp2(logits[i][2 * h] - largest);
            const float second = fast_exp2(logits[i][2 * h + 1] - largest);
            state.total[h] += first + second;
            weights[i / 2][i % 2 * 2 + h] = pack(first, second);
        }
    }

#pragma unroll
    for (int group = 0; group < GROUPS; ++group) {
        if (16 * group >= keys_left) continue;
#pragma unroll
        for (int column = 0; column < 4; ++column) {
            Half2 values[4];
            load_matrices_transposed(values, &chunk.values[16 * group + lane % 16][8 * column + lane / 16 * 4]);
            multiply_add(state.out[2 * column], weights[group], values[0], values[1]);
            multiply_add(state.out[2 * column + 1], weights[group], values[2], values[3]);
        }
    }
}

// Each tile has `count` queries and TOKENS keys; a token's values follow its keys. Strides are in pairs, and
// a query stride of 0 shares one query among all tiles. `out` has `count` rows a tile.
KERNEL(attention, 32 * ATTENTION_WARPS, const Half2* queries, int query_stride, int count, const Half2* keys,
       int key_stride, Half2* out) {
    __shared__ Chunk chunks[2];
    const int lane = threadIdx.x % 32, first = 16 * (blockIdx.x * ATTENTION_WARPS + threadIdx.x / 32);
    const int head = blockIdx.y * HEAD_PAIRS;
    const size_t tile = blockIdx.z;
    keys += tile * TOKENS * key_stride + head;
    start_chunk(chunks[0], keys, key_stride, 0);

    Half2 query[4][4];
#pragma unroll
    for (int i = 0; i < 16; ++i) {
        const int row = first + lane / 4 + i % 2 * 8;
        const size_t start = (tile * count + row) * query_stride + head;
        query[i / 4][i % 4] = row < count ? queries[start + i / 2 * 4 + lane % 4] : 0;
    }

    Running state;
    for (int chunk = 0; chunk * CHUNK < TOKENS; ++chunk) {
        finish_copies();
        __syncthreads();  // This chunk has arrived, and every warp has finished with the other.
        start_chunk(chunks[(chunk + 1) % 2], keys, key_stride, (chunk + 1) * CHUNK);
        if (first < count) attend_chunk(state, query, chunks[chunk % 2], TOKENS - chunk * CHUNK);
    }

#pragma unroll
    for (int h = 0; h < 2; ++h) {
        float total = state.total[h] + swap_lanes(state.total[h], 1);
        total += swap_lanes(total, 2);
        const int row = first + lane / 4 + 8 * h;
        if (row >= count) continue;
        const float share = 1 / total;
        Half2* result = out + (tile * count + row) * (WIDTH / 2) + head + lane % 4;
#pragma unroll
        for (int i = 0; i < 8; ++i) result[4 * i] = pack(state.out[i][2 * h] * share, state.out[i][2 * h + 1] * share);
    }
}
