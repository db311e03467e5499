// What the mocks of the driver, cuBLASLt and NVRTC share.
#pragma once
#include <unistd.h>

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <mutex>

constexpr char DEVICE_UUID[] = "0123456789abcdef";

// Where an exported file holds a timeline's value, an allocation's size and dedicated flag, and how often CUDA has it
// imported.
enum Place { VALUE = 0, SIZE = 2048, DEDICATED = 2056, IMPORTS = 2064 };

inline uint64_t word(int descriptor, Place place) {
    uint64_t value = 0;
    return pread(descriptor, &value, 8, place) == 8 ? value : 0;
}

inline bool set_word(int descriptor, Place place, uint64_t value) { return pwrite(descriptor, &value, 8, place) == 8; }

// A limit from the environment.
inline int64_t setting(const char* name) { return getenv(name) ? atoll(getenv(name)) : INT64_MAX / 2; }

// Major and minor as two digits, from STAND_IN_CAPABILITY.
inline int capability() { return getenv("STAND_IN_CAPABILITY") ? setting("STAND_IN_CAPABILITY") : 90; }

// Adds a line to the file that STAND_IN_COMPILATIONS names.
inline void note_compilation(const char* what) {
    const char* path = getenv("STAND_IN_COMPILATIONS");
    if (FILE* file = path ? fopen(path, "a") : nullptr) fprintf(file, "%s\n", what), fclose(file);
}

// E4M3, rounded to the nearest even and saturated.
inline uint8_t encode_fp8(float value) {
    if (std::isnan(value)) return 0x7f;
    const float size = std::fmin(std::fabs(value), 448);
    const int exponent = size < 0x1p-6f ? -6 : std::ilogb(size);
    return std::signbit(value) << 7 | ((exponent + 6) * 8 + static_cast<int>(std::nearbyint(std::ldexp(size, 3 - exponent))));
}

inline float decode_fp8(uint8_t byte) {
    const int exponent = byte >> 3 & 15, mantissa = byte & 7;
    const float size = (byte & 0x7f) == 0x7f ? NAN : (exponent ? (8 + mantissa) << (exponent - 1) : mantissa) * 0x1p-9f;
    return byte >> 7 ? -size : size;
}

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

// Calls that touch shared state take turns.
extern std::recursive_mutex turn;
#define TAKE_TURN std::lock_guard guard(turn)

bool has_context();
bool is_capturing();
bool is_device_memory(uint64_t address, size_t bytes);
// Counts objects that must be destroyed before their context.
void count_objects(int change);
void count_fp8_product();
// Records the largest magnitude that a GEMM has had to hold in 16 bits.
void note_magnitude(float value);
// Work runs only when its stream or a later event is queried, so a result read too early is wrong.
int enqueue(void* stream, std::function<void()> work);
