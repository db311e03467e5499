// Everything that the kernels need from the GPU beyond plain C++: the instructions of sm_80 and later.
// NVRTC has no toolkit headers, hence the inline PTX. tests/stand_in/device.cuh is the same interface for a CPU.
#pragma once

// Each kernel leaves room for 512 threads on a multiprocessor, which caps it at about 128 registers. Attention would
// take a few more, and then only one of its blocks would fit.
#define KERNEL(name, threads, ...) \
    extern "C" __global__ void __launch_bounds__(threads, 512 / (threads)) name(__VA_ARGS__)
#define DEVICE __device__ __forceinline__

// Two f16 values; the first is in the low half.
using Half2 = unsigned;

DEVICE Half2 pack(float first, float second) {
    Half2 pair;
    asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(second), "f"(first));
    return pair;
}

DEVICE float2 unpack(Half2 pair) {
    float2 values;
    asm("{ .reg .f16 low, high; mov.b32 {low, high}, %2; cvt.f32.f16 %0, low; cvt.f32.f16 %1, high; }"
        : "=f"(values.x), "=f"(values.y)
        : "r"(pair));
    return values;
}

// Two FP8 (E4M3) values; the first is in the low byte.
using Fp8x2 = unsigned short;

// Beyond 448 it saturates. GPUs before sm_89 have no FP8, and are never asked for it.
DEVICE Fp8x2 pack_fp8(float first, float second) {
    Fp8x2 pair = 0;
#if FP8
    asm("cvt.rn.satfinite.e4m3x2.f32 %0, %1, %2;" : "=h"(pair) : "f"(second), "f"(first));
#endif
    return pair;
}

DEVICE float fast_exp2(float x) {
    asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
    return x;
}

// The value of lane `lane ^ distance`.
DEVICE float shuffle_xor(float value, int distance) { return __shfl_xor_sync(0xffffffffu, value, distance); }

DEVICE unsigned shared_address(const void* pointer) {
    return static_cast<unsigned>(__cvta_generic_to_shared(pointer));
}

// Starts a copy of 16 aligned bytes from global to shared memory.
DEVICE void copy_async(void* shared, const void* global) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;"
                 :
                 : "r"(shared_address(shared)), "l"(__cvta_generic_to_global(global))
                 : "memory");
}

// Waits for this thread's copies.
DEVICE void wait_for_copies() { asm volatile("cp.async.wait_all;" ::: "memory"); }

// Loads four 8x8 matrices of f16. Lane i names row i % 8 of matrix i / 8.
DEVICE void load_matrices(Half2 (&m)[4], const void* row) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(m[0]), "=r"(m[1]), "=r"(m[2]), "=r"(m[3])
                 : "r"(shared_address(row))
                 : "memory");
}

DEVICE void load_matrices_transposed(Half2 (&m)[4], const void* row) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(m[0]), "=r"(m[1]), "=r"(m[2]), "=r"(m[3])
                 : "r"(shared_address(row))
                 : "memory");
}

// c (16x8, f32) += a (16x16) times b (16x8), on tensor cores.
DEVICE void mma_16x8x16(float (&c)[4], const Half2 (&a)[4], Half2 b0, Half2 b1) {
    asm volatile("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 "
                 "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
                 : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
                 : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1));
}
