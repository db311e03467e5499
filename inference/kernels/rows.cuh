// Helpers for kernels that give each token to one warp, which keeps the whole row in registers.
#pragma once
#include "device.cuh"

constexpr int ROW_PAIRS = WIDTH / 2;
// Lane l holds pairs l, l + 32 and so on, so that the warp's accesses coalesce.
constexpr int LANE_PAIRS = ROW_PAIRS / 32;
static_assert(WIDTH % 64 == 0, "a row must divide among 32 lanes in pairs");

DEVICE int row_of_this_warp() { return blockIdx.x * (THREADS / 32) + threadIdx.x / 32; }

DEVICE float warp_sum(float value) {
#pragma unroll
    for (int distance = 16; distance > 0; distance /= 2) value += swap_lanes(value, distance);
    return value;
}
