// What the stand-ins for the driver, cuBLASLt and NVRTC share.
#pragma once
#include <unistd.h>

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <functional>

constexpr char DEVICE_UUID[] = "0123456789abcdef";

// Where an exported file holds a timeline's value, an allocation's size and dedicated flag, and how often CUDA has it
// imported.
enum Word { VALUE = 0, SIZE = 2048, DEDICATED = 2056, IMPORTS = 2064 };

inline uint64_t word(int descriptor, Word place) {
    uint64_t value = 0;
    return pread(descriptor, &value, 8, place) == 8 ? value : 0;
}

inline bool set_word(int descriptor, Word place, uint64_t value) { return pwrite(descriptor, &value, 8, place) == 8; }

// A limit from the environment.
inline int64_t setting(const char* name) { return getenv(name) ? atoll(getenv(name)) : INT64_MAX / 2; }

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
// Records the largest magnitude that a product has had to hold in 16 bits.
void note_magnitude(float value);
// Work runs only when the stream is queried, so a result read too early is wrong.
int enqueue(void* stream, std::function<void()> work);
