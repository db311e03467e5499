// What the stand-ins for the driver, cuBLASLt and NVRTC share.
#pragma once
#include <cstddef>
#include <cstdint>
#include <functional>

struct Dim3 {
    unsigned x, y, z;
};

// An emulated module exports one of these for each kernel.
struct Kernel {
    unsigned threads;
    std::function<void()> (*bind)(void** arguments);
    void (*run)(const std::function<void()>& bound, Dim3 grid, unsigned threads);
};

// Reports and counts a breach of a documented rule, and returns an error code.
int breach(const char* rule);
#define REQUIRE(rule) \
    if (!(rule)) return breach(#rule)

bool has_context();
bool is_capturing();
bool is_device_memory(uint64_t address, size_t bytes);
// Counts objects that must be destroyed before their context.
void count_objects(int change);
// Work runs only when the stream is queried, so a result read too early is wrong.
int enqueue(void* stream, std::function<void()> work);
