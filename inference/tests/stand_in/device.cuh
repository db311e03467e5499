// kernels/device.cuh for a CPU, from the PTX manual's description of each instruction.
//
// Each thread of a block is a fibre. A warp runs alone until it reaches a barrier, which exposes a missing one, and
// an asynchronous copy spoils its destination at once and fills it only when it is waited for.
#pragma once
#include <math.h>
#include <setjmp.h>
#include <ucontext.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <utility>
#include <vector>

#include "stand_in.h"

#define DEVICE static inline
#define __shared__ static
#define KERNEL(name, threads, ...)                                                            \
    static void name(__VA_ARGS__);                                                            \
    extern "C" const Kernel name##_kernel = {threads, emulation::bind<name>, emulation::run}; \
    static void name(__VA_ARGS__)

using Half2 = unsigned;
struct alignas(8) float2 {
    float x, y;
};
static Dim3 threadIdx, blockIdx;

namespace emulation {

static void require(bool holds, const char* rule) {
    if (holds) return;
    fprintf(stderr, "kernel fault: %s\n", rule);
    abort();
}

enum class Stop { Unstarted, Warp, Block, Done };

struct Thread {
    jmp_buf resume;
    Stop stop;
    unsigned exchanges;
    std::vector<std::pair<void*, const void*>> copies;
    alignas(16) char stack[1 << 16];
};

static std::vector<Thread> threads;
static jmp_buf scheduler;
static const std::function<void()>* body;

__attribute__((noinline)) static void pause(Stop stop) {
    threads[threadIdx.x].stop = stop;
    if (!_setjmp(threads[threadIdx.x].resume)) _longjmp(scheduler, 1);
}

__attribute__((noinline)) static void resume(unsigned index) {
    threadIdx = {index, 0, 0};
    if (_setjmp(scheduler)) return;
    if (threads[index].stop != Stop::Unstarted) _longjmp(threads[index].resume, 1);
    // A fibre is made once and then runs block after block, since making one costs system calls.
    ucontext_t context;
    getcontext(&context);
    context.uc_stack = {threads[index].stack, 0, sizeof threads[index].stack};
    makecontext(&context, [] { for (;; pause(Stop::Done)) (*body)(); }, 0);
    setcontext(&context);
}

static void run_block() {
    do {
        for (unsigned warp = 0; warp < threads.size(); warp += 32) {
            do {
                for (unsigned lane = 0; lane < 32; ++lane) {
                    resume(warp + lane);
                    require(threads[warp + lane].stop == threads[warp].stop, "a warp's lanes diverged");
                }
            } while (threads[warp].stop == Stop::Warp);
            require(threads[warp].stop == threads[0].stop, "a warp missed a barrier");
        }
    } while (threads[0].stop == Stop::Block);
    for (const Thread& thread : threads) require(thread.copies.empty(), "a block ended during a copy");
}

static void run(const std::function<void()>& kernel, Dim3 grid, unsigned size) {
    body = &kernel;
    threads = std::vector<Thread>(size);
    for (blockIdx.z = 0; blockIdx.z < grid.z; ++blockIdx.z)
        for (blockIdx.y = 0; blockIdx.y < grid.y; ++blockIdx.y)
            for (blockIdx.x = 0; blockIdx.x < grid.x; ++blockIdx.x) run_block();
}

// Copies the arguments, as the driver does at launch.
template <class... A, size_t... I>
std::function<void()> bind_each(void (*kernel)(A...), void** arguments, std::index_sequence<I...>) {
    return std::bind(kernel, *static_cast<A*>(arguments[I])...);
}

template <class... A>
constexpr size_t arity(void (*)(A...)) {
    return sizeof...(A);
}

template <auto kernel>
std::function<void()> bind(void** arguments) {
    return bind_each(kernel, arguments, std::make_index_sequence<arity(kernel)>());
}

// Every lane's value, once all have given theirs. Two tables take turns, as a lane may run one exchange ahead.
template <class T>
static const T* exchange(const T& value) {
    static T tables[2][32];
    T* table = tables[threads[threadIdx.x].exchanges++ % 2];
    table[threadIdx.x % 32] = value;
    pause(Stop::Warp);
    return table;
}

static void load_matrices(Half2 (&m)[4], const void* row, bool transposed) {
    require(reinterpret_cast<uintptr_t>(row) % 16 == 0, "a matrix row is not aligned");
    struct Row {
        uint16_t values[8];
    } mine;
    memcpy(&mine, row, sizeof mine);
    const Row* rows = exchange(mine);
    const unsigned group = threadIdx.x % 32 / 4, pair = threadIdx.x % 4 * 2;
    for (unsigned i = 0; i < 4; ++i, rows += 8) {
        const auto at = [&](unsigned r, unsigned c) -> Half2 {
            return transposed ? rows[c].values[r] : rows[r].values[c];
        };
        m[i] = at(group, pair) | at(group, pair + 1) << 16;
    }
}

}  // namespace emulation

DEVICE void __syncthreads() { emulation::pause(emulation::Stop::Block); }

DEVICE Half2 pack(float first, float second) {
    const _Float16 halves[2] = {static_cast<_Float16>(first), static_cast<_Float16>(second)};
    Half2 pair;
    memcpy(&pair, halves, sizeof pair);
    return pair;
}

DEVICE float2 unpack(Half2 pair) {
    _Float16 halves[2];
    memcpy(halves, &pair, sizeof pair);
    return {halves[0], halves[1]};
}

using Fp8x2 = unsigned short;

DEVICE Fp8x2 pack_fp8(float first, float second) {
    emulation::require(FP8, "the kernels were compiled without FP8");
    return encode_fp8(first) | encode_fp8(second) << 8;
}

DEVICE float fast_exp2(float x) { return exp2f(x); }

DEVICE float shuffle_xor(float value, int distance) { return emulation::exchange(value)[threadIdx.x % 32 ^ distance]; }

DEVICE void copy_async(void* shared, const void* global) {
    const uintptr_t bits = reinterpret_cast<uintptr_t>(shared) | reinterpret_cast<uintptr_t>(global);
    emulation::require(bits % 16 == 0, "a copy is not aligned");
    memset(shared, 0xff, 16);
    emulation::threads[threadIdx.x].copies.emplace_back(shared, global);
}

DEVICE void wait_for_copies() {
    for (auto [to, from] : std::exchange(emulation::threads[threadIdx.x].copies, {})) memcpy(to, from, 16);
}

DEVICE void load_matrices(Half2 (&m)[4], const void* row) { emulation::load_matrices(m, row, false); }

DEVICE void load_matrices_transposed(Half2 (&m)[4], const void* row) { emulation::load_matrices(m, row, true); }

// Element (row, k) of a is in lane 4 (row % 8) + k % 8 / 2, register row / 8 + 2 (k / 8).
// Element (k, column) of b is in lane 4 column + k % 8 / 2, register k / 8.
DEVICE void mma_16x8x16(float (&c)[4], const Half2 (&a)[4], Half2 b0, Half2 b1) {
    struct Fragments {
        float2 a[4], b[2];
    };
    const Fragments* lanes = emulation::exchange(
        Fragments{{unpack(a[0]), unpack(a[1]), unpack(a[2]), unpack(a[3])}, {unpack(b0), unpack(b1)}});
    for (unsigned i = 0; i < 4; ++i) {
        const unsigned row = threadIdx.x % 32 / 4 + i / 2 * 8, column = threadIdx.x % 4 * 2 + i % 2;
        for (unsigned k = 0; k < 16; k += 2) {
            const float2 left = lanes[4 * (row % 8) + k % 8 / 2].a[row / 8 + 2 * (k / 8)];
            const float2 right = lanes[4 * column + k % 8 / 2].b[k / 8];
            c[i] += left.x * right.x + left.y * right.y;
        }
    }
}
