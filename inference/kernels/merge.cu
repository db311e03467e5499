// Token merging: TOKENS_PER_MERGE of a tile's tokens are averaged into others. One block takes one tile.
//
// Joining two tokens costs the squared error that it adds (Ward's criterion). Each token finds the earlier one that
// costs least, and the cheapest links are all made at once. src/cpu/token_merging.rs makes one link at a time and
// updates the costs after each, which a GPU would do slowly.
#include "rows.cuh"

constexpr int MERGE_WARPS = MERGE_THREADS / 32;
constexpr float NO_LINK = 3e38f;

struct Tokens {
    float size[TOKENS];  // The patches that it stands for.
    float square[TOKENS];
    float cost[TOKENS];
    int link[TOKENS];   // The earlier token that it would join.
    bool joins[TOKENS];
    int root[TOKENS];   // The token that it ends up in, which may be itself.
    int next[TOKENS];   // The next with the same root, or the number of tokens.
    int out_row[TOKENS];  // A root's row in the result.
};

#define FOR_TOKENS_BY_THREAD(token) for (int token = threadIdx.x; token < count; token += MERGE_THREADS)
#define FOR_TOKENS_BY_WARP(token) for (int token = threadIdx.x / 32; token < count; token += MERGE_WARPS)

DEVICE void load_squares_and_sizes(Tokens& tokens, const Half8* in, const float* sizes, int count) {
    FOR_TOKENS_BY_WARP(token) {
        float square = 0;
        FOR_LANE_VECTORS(i, vector) {
            const F32x8 values = to_floats(in[token * ROW_VECTORS + vector]);
            FOR_EIGHT(j) square += values.at[j] * values.at[j];
        }
        square = warp_sum(square);
        if (threadIdx.x % 32 == 0) {
            tokens.square[token] = square;
            tokens.size[token] = sizes ? sizes[token] : 1;
        }
    }
}

// Links the 16 tokens from `first`. Their dot products come from the tensor cores, in the fragments that attention.cu
// describes. The order of a dot product's terms is free, so each lane takes whole vectors.
DEVICE void link_group(Tokens& tokens, const Half8* in, int count, int first) {
    const int lane = threadIdx.x % 32;
    const auto vectors_of = [&](int token) {
        return in + (token < count ? token : count - 1) * ROW_VECTORS + lane % 4;
    };
    const Half8 *upper = vectors_of(first + lane / 4), *lower = vectors_of(first + lane / 4 + 8);
    float min_cost[2] = {NO_LINK, NO_LINK}, link[2] = {};
    for (int others = 0; others <= first; others += 16) {
        const Half8* other_rows[2] = {vectors_of(others + lane / 4), vectors_of(others + lane / 4 + 8)};
        float dots[2][4] = {};
#pragma unroll 4
        for (int vector = 0; vector < ROW_VECTORS; vector += 4) {
            const Half8 a = upper[vector], b = lower[vector],
                        columns[2] = {other_rows[0][vector], other_rows[1][vector]};
#pragma unroll
            for (int i = 0; i < 4; i += 2) {
                const Half2 fragment[4] = {a.pairs[i], b.pairs[i], a.pairs[i + 1], b.pairs[i + 1]};
                mma_16x8x16(dots[0], fragment, columns[0].pairs[i], columns[0].pairs[i + 1]);
                mma_16x8x16(dots[1], fragment, columns[1].pairs[i], columns[1].pairs[i + 1]);
            }
        }
        FOR_EIGHT(i) {
            const int h = i / 2 % 2, token = first + lane / 4 + 8 * h, other = others + i / 4 * 8 + lane % 4 * 2 + i % 2;
            if (other >= token || token >= count) continue;
            const float distance = fmaxf(tokens.square[token] + tokens.square[other] - 2 * dots[i / 4][i % 4], 0);
            const float cost = distance * tokens.size[token] * tokens.size[other] / (tokens.size[token] + tokens.size[other]);
            if (cost < min_cost[h]) min_cost[h] = cost, link[h] = other;
        }
    }
#pragma unroll
    for (int h = 0; h < 2; ++h) {
        for (int distance = 1; distance <= 2; distance *= 2) {
            const float cost = shuffle_xor(min_cost[h], distance), other = shuffle_xor(link[h], distance);
            if (cost < min_cost[h] || (cost == min_cost[h] && other < link[h])) min_cost[h] = cost, link[h] = other;
        }
        const int token = first + lane / 4 + 8 * h;
        if (lane % 4 == 0 && token < count) tokens.cost[token] = min_cost[h], tokens.link[token] = link[h];
    }
}

// Exactly TOKENS_PER_MERGE tokens join others, whatever the numbers are: no cost is NaN, and the order of tokens breaks
// ties.
DEVICE void choose_links(Tokens& tokens, int count) {
    FOR_TOKENS_BY_THREAD(token) {
        const float cost = tokens.cost[token];
        int cheaper = 0;
        for (int other = 1; other < count; ++other)
            cheaper += tokens.cost[other] < cost || (tokens.cost[other] == cost && other < token);
        tokens.joins[token] = token > 0 && cheaper < TOKENS_PER_MERGE;
    }
    __syncthreads();
    FOR_TOKENS_BY_THREAD(token) {
        int root = token, out_row = 0;
        while (tokens.joins[root]) root = tokens.link[root];
        for (int other = 0; other < token; ++other) out_row += !tokens.joins[other];
        tokens.root[token] = root;
        tokens.out_row[token] = out_row;
    }
    __syncthreads();
    FOR_TOKENS_BY_THREAD(token) {
        int next = token + 1;
        while (next < count && tokens.root[next] != tokens.root[token]) ++next;
        tokens.next[token] = next;
    }
}

DEVICE void average(const Tokens& tokens, const Half8* in, int count, Half8* out, float* out_sizes) {
    FOR_TOKENS_BY_WARP(root) {
        if (tokens.joins[root]) continue;
        F32x8 sums[LANE_VECTORS] = {};
        float size = 0;
        for (int token = root; token < count; token = tokens.next[token]) {
            size += tokens.size[token];
            FOR_LANE_VECTORS(i, vector) {
                const F32x8 values = to_floats(in[token * ROW_VECTORS + vector]);
                FOR_EIGHT(j) sums[i].at[j] += tokens.size[token] * values.at[j];
            }
        }
        const float reciprocal = 1 / size;
        FOR_LANE_VECTORS(i, vector) {
            FOR_EIGHT(j) sums[i].at[j] *= reciprocal;
            out[tokens.out_row[root] * ROW_VECTORS + vector] = to_halves(sums[i]);
        }
        if (threadIdx.x % 32 == 0) out_sizes[tokens.out_row[root]] = size;
    }
}

// Each tile has `count` tokens before, and TOKENS_PER_MERGE fewer after, in the same order. Null `sizes` are all 1.
KERNEL(merge, MERGE_THREADS, const Half8* in, const float* sizes, int count, Half8* out, float* out_sizes) {
    __shared__ Tokens tokens;
    const size_t before = static_cast<size_t>(blockIdx.x) * count;
    const size_t after = static_cast<size_t>(blockIdx.x) * (count - TOKENS_PER_MERGE);
    in += before * ROW_VECTORS;
    load_squares_and_sizes(tokens, in, sizes ? sizes + before : nullptr, count);
    __syncthreads();
    for (int first = threadIdx.x / 32 * 16; first < count; first += MERGE_WARPS * 16) link_group(tokens, in, count, first);
    __syncthreads();
    choose_links(tokens, count);
    __syncthreads();
    average(tokens, in, count, out + after * ROW_VECTORS, out_sizes + after);
}
