// Helpers for kernels that give each token to one warp, which keeps the whole row in registers.
#pragma once
#include "device.cuh"

// A vector of eight f16 values, which one instruction loads.
struct alignas(16) Half8 {
    Half2 pairs[4];
};

// The same eight in FP8, and in f32.
struct alignas(8) Fp8x8 {
    Fp8x2 pairs[4];
};

struct alignas(16) F32x8 {
    float at[8];
};

constexpr int ROW_VECTORS = WIDTH / 8;
// Lane l holds vectors l, l + 32 and so on, so that the warp's accesses coalesce.
constexpr int LANE_VECTORS = (ROW_VECTORS + 31) / 32;
#define FOR_LANE_VECTORS(i, vector)                          \
    _Pragma("unroll") for (int i = 0; i < LANE_VECTORS; ++i) \
        if (const int vector = threadIdx.x % 32 + 32 * i; ROW_VECTORS % 32 == 0 || vector < ROW_VECTORS)
#define FOR_EIGHT(j) _Pragma("unroll") for (int j = 0; j < 8; ++j)

DEVICE int row_of_this_warp() { return blockIdx.x * (THREADS / 32) + threadIdx.x / 32; }

DEVICE float warp_sum(float value) {
#pragma unroll
    for (int distance = 16; distance > 0; distance /= 2) value += shuffle_xor(value, distance);
    return value;
}

DEVICE F32x8 to_floats(Half8 vector) {
    F32x8 values;
#pragma unroll
    for (int i = 0; i < 4; ++i) {
        const float2 pair = unpack(vector.pairs[i]);
        values.at[2 * i] = pair.x;
        values.at[2 * i + 1] = pair.y;
    }
    return values;
}

DEVICE Half8 to_halves(const F32x8& values) {
    Half8 vector;
#pragma unroll
    for (int i = 0; i < 4; ++i) vector.pairs[i] = pack(values.at[2 * i], values.at[2 * i + 1]);
    return vector;
}

DEVICE Fp8x8 to_fp8x8(const F32x8& values) {
    Fp8x8 vector;
#pragma unroll
    for (int i = 0; i < 4; ++i) vector.pairs[i] = pack_fp8(values.at[2 * i], values.at[2 * i + 1]);
    return vector;
}
