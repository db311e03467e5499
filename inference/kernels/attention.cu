// Attention on tensor cores with an online softmax, so that its weights never reach memory
// (Dao, "FlashAttention-2", 2023). Heads are 64 wide.
//
// A block takes one head of one tile (grid z is the tile, y the head), and each warp 16 queries. Keys and values pass
// through shared memory in chunks; the next chunk is copied while this one is used.
// In a 16x8 fragment, lane l holds column 2 (l % 4) and the next: of row l / 4 in elements 0 and 1, and of
// row l / 4 + 8 in elements 2 and 3.
//
// With so few keys the softmax costs more instructions than the matrix multiplications. So there is a kernel for each
// number of keys, in which only the last chunk is masked, and it is no longer than it must be.
#include "device.cuh"

constexpr int HEAD_PAIRS = 32;
constexpr int CHUNK = 64;
constexpr float MASKED = -1e30f;
// Logits are divided by the root of a head's width,
constexpr float HEAD_ROOT = 8;
// and multiplied by log2(e) because the exponential has base 2.
constexpr float LOGIT_SCALE = 1.44269504f / HEAD_ROOT;

// 16 bytes of padding put the eight rows of a matrix in different banks.
struct alignas(16) Chunk {
    Half2 keys[CHUNK][HEAD_PAIRS + 4];
    Half2 values[CHUNK][HEAD_PAIRS + 4];
};

// Rows past the last key repeat it. They are masked, but must hold finite numbers.
template <int KEYS, int WARPS>
DEVICE void load_chunk_async(Chunk& chunk, const Half2* keys, int stride, int first) {
    constexpr int PADDED = (KEYS + 15) / 16 * 16;
    const int pair = threadIdx.x % 8 * 4;
#pragma unroll
    for (int rows = 0; rows < CHUNK; rows += 4 * WARPS) {
        const int row = rows + threadIdx.x / 8;
        if (row >= CHUNK || first + row >= PADDED) continue;
        const Half2* key = keys + (first + row < KEYS ? first + row : KEYS - 1) * stride + pair;
        copy_async(&chunk.keys[row][pair], key);
        copy_async(&chunk.values[row][pair], key + WIDTH / 2);
    }
}

// The state of a warp's 16 queries after some chunks. Index h is for row l / 4 + 8 h.
struct OnlineSoftmax {
    float max_logit[2] = {MASKED, MASKED};
    float total[2] = {};  // Over this lane's columns only.
    float out[8][4] = {};
};

// Attends to the first COUNT keys of a chunk. If they are WEIGHTED, `biases` has what is added to each one's logits.
template <int COUNT, bool WEIGHTED>
DEVICE void attend_chunk(OnlineSoftmax& state, const Half2 (&query)[4][4], const Chunk& chunk, const float* biases) {
    constexpr int GROUPS = (COUNT + 15) / 16;
    const int lane = threadIdx.x % 32;
    // The sums start from the bias or the mask, which therefore cost nothing more.
    float logits[2 * GROUPS][4];
#pragma unroll
    for (int i = 0; i < 4 * GROUPS; ++i) {
        const int key = i / 2 * 8 + lane % 4 * 2 + i % 2;
        const bool exists = i / 2 * 8 + 8 <= COUNT || key < COUNT;
        logits[i / 2][i % 2] = logits[i / 2][2 + i % 2] = !exists ? MASKED : WEIGHTED ? biases[key] : 0;
    }
#pragma unroll
    for (int group = 0; group < GROUPS; ++group) {
#pragma unroll
        for (int depth = 0; depth < 4; ++depth) {
            Half2 keys[4];
            load_matrices(keys, &chunk.keys[16 * group + lane / 16 * 8 + lane % 8][8 * depth + lane / 8 % 2 * 4]);
            mma_16x8x16(logits[2 * group], query[depth], keys[0], keys[1]);
            mma_16x8x16(logits[2 * group + 1], query[depth], keys[2], keys[3]);
        }
    }

    Half2 weights[GROUPS][4];
#pragma unroll
    for (int h = 0; h < 2; ++h) {
        float max_logit = state.max_logit[h];
#pragma unroll
        for (int i = 0; i < 4 * GROUPS; ++i) max_logit = fmaxf(max_logit, logits[i / 2][2 * h + i % 2]);
        max_logit = fmaxf(max_logit, shuffle_xor(max_logit, 1));
        max_logit = fmaxf(max_logit, shuffle_xor(max_logit, 2));
        const float rescale = fast_exp2((state.max_logit[h] - max_logit) * LOGIT_SCALE),
                    offset = -max_logit * LOGIT_SCALE;
        state.max_logit[h] = max_logit;
        state.total[h] *= rescale;
#pragma unroll
        for (int i = 0; i < 16; ++i) state.out[i / 2][2 * h + i % 2] *= rescale;
        // Two neighbouring 16x8 results are laid out just as one 16x16 operand.
#pragma unroll
        for (int i = 0; i < 2 * GROUPS; ++i) {
            const float first = fast_exp2(logits[i][2 * h] * LOGIT_SCALE + offset);
            const float second = fast_exp2(logits[i][2 * h + 1] * LOGIT_SCALE + offset);
            state.total[h] += first + second;
            weights[i / 2][i % 2 * 2 + h] = pack(first, second);
        }
    }

#pragma unroll
    for (int group = 0; group < GROUPS; ++group) {
#pragma unroll
        for (int column = 0; column < 4; ++column) {
            Half2 values[4];
            load_matrices_transposed(values, &chunk.values[16 * group + lane % 16][8 * column + lane / 16 * 4]);
            mma_16x8x16(state.out[2 * column], weights[group], values[0], values[1]);
            mma_16x8x16(state.out[2 * column + 1], weights[group], values[2], values[3]);
        }
    }
}

// Each tile has `count` queries and KEYS keys; a token's values follow its keys. Strides are in pairs, and a query
// stride of 0 shares one query among all tiles. Once tokens have merged, each counts as many times as its entry in
// `sizes` says. `out` has `count` rows a tile, in f16 or FP8.
template <int KEYS, int WARPS>
DEVICE void attend(const Half2* queries, int query_stride, int count, const Half2* keys, int key_stride,
                   const float* sizes, int fp8, void* out) {
    constexpr bool WEIGHTED = KEYS < TOKENS;
    constexpr int LAST = (KEYS - 1) / CHUNK;
    __shared__ Chunk chunks[2];
    __shared__ float biases[KEYS];
    const int lane = threadIdx.x % 32, first = 16 * (blockIdx.x * WARPS + threadIdx.x / 32);
    const int head = blockIdx.y * HEAD_PAIRS;
    const size_t tile = blockIdx.z;
    keys += tile * KEYS * key_stride + head;
    load_chunk_async<KEYS, WARPS>(chunks[0], keys, key_stride, 0);
    if (WEIGHTED) {
        for (int key = threadIdx.x; key < KEYS; key += 32 * WARPS) biases[key] = HEAD_ROOT * logf(sizes[tile * KEYS + key]);
    }

    Half2 query[4][4];
#pragma unroll
    for (int h = 0; h < 2; ++h) {
        // Rows past the last query repeat it, and are not written.
        const int row = first + lane / 4 + 8 * h;
        const Half2* source = queries + (tile * count + (row < count ? row : count - 1)) * query_stride + head + lane % 4;
#pragma unroll
        for (int i = 0; i < 8; ++i) query[i / 2][i % 2 * 2 + h] = source[4 * i];
    }

    OnlineSoftmax state;
#pragma unroll
    for (int chunk = 0; chunk <= LAST; ++chunk) {
        wait_for_copies();
        __syncthreads();  // This chunk has arrived, and every warp has finished with the other.
        if (chunk < LAST) load_chunk_async<KEYS, WARPS>(chunks[(chunk + 1) % 2], keys, key_stride, (chunk + 1) * CHUNK);
        if (first >= count) continue;
        if (chunk < LAST) attend_chunk<CHUNK, WEIGHTED>(state, query, chunks[chunk % 2], biases + chunk * CHUNK);
        else attend_chunk<KEYS - LAST * CHUNK, WEIGHTED>(state, query, chunks[chunk % 2], biases + chunk * CHUNK);
    }

#pragma unroll
    for (int h = 0; h < 2; ++h) {
        float total = state.total[h] + shuffle_xor(state.total[h], 1);
        total += shuffle_xor(total, 2);
        const int row = first + lane / 4 + 8 * h;
        if (row >= count) continue;
        const float reciprocal = 1 / total;
        const size_t start = (tile * count + row) * (WIDTH / 2) + head + lane % 4;
#pragma unroll
        for (int i = 0; i < 8; ++i) {
            const float left = state.out[i][2 * h] * reciprocal, right = state.out[i][2 * h + 1] * reciprocal;
            if (fp8) static_cast<Fp8x2*>(out)[start + 4 * i] = pack_fp8(left, right);
            else static_cast<Half2*>(out)[start + 4 * i] = pack(left, right);
        }
    }
}

// Named by how often tokens have merged.
#define ATTENTION(merges)                                                                                          \
    KERNEL(attention_##merges, 32 * ATTENTION_WARPS_##merges, const Half2* queries, int query_stride, int count,   \
           const Half2* keys, int key_stride, const float* sizes, int fp8, void* out) {                            \
        attend<TOKENS - merges * TOKENS_PER_MERGE, ATTENTION_WARPS_##merges>(                                      \
            queries, query_stride, count, keys, key_stride, sizes, fp8, out);                                      \
    }
ATTENTION(0)
#if TOKENS_PER_MERGE > 0
ATTENTION(1)
ATTENTION(2)
#endif
