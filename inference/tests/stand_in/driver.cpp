// A strict mock of libcuda: one GPU, and host memory for device memory.
//
// Exported memory is a file with its bytes from offset 4096, as lavapipe's is. stand_in.h lists the words before them.
// An exported timeline semaphore is a file that holds its value.
//
// STAND_IN_MEMORY limits the bytes of device memory, STAND_IN_LAUNCHES loses the device after that many kernels, and
// STAND_IN_REPORT names a file for the counters at exit. STAND_IN_SKIPS_WAITS plants a fault in semaphores.
// STAND_IN_CAPABILITY is the compute capability: 90 unless it is set.
#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdio>
#include <cstring>
#include <deque>
#include <map>
#include <set>
#include <string>

#include "stand_in.h"

namespace {

constexpr int INVALID_VALUE = 1, OUT_OF_MEMORY = 2, NO_DEVICE = 100, NOT_FOUND = 500, NOT_READY = 600;
constexpr int LAUNCH_FAILED = 719;
constexpr size_t PAGE = 4096;

// Returns false while it must wait.
using Work = std::function<bool()>;
using Queue = std::deque<Work>;

struct Stream {
    Queue work;
    // Those that are queued and not yet done.
    int passes = 0;
};

// While it is pending, the stream that it is on.
struct Event {
    Stream* stream = nullptr;
};

struct ExternalMemory {
    int descriptor;
    uint64_t size;
    int mappings;
};

struct Allocation {
    size_t bytes;
    char* pages;
    size_t page_bytes;
    ExternalMemory* external;
};

struct Counters {
    int64_t breaches, live_objects, bytes_to_host, graph_launches, semaphore_waits, largest_half;
    // Passes of the model, and those of them that were queued only once the host had waited for all earlier ones.
    int64_t passes, idle_starts;
    int64_t fp8_products;
} counters;

int64_t memory_left = setting("STAND_IN_MEMORY"), launches_left = setting("STAND_IN_LAUNCHES");

__attribute__((destructor)) void report() {
    const char* path = getenv("STAND_IN_REPORT");
    if (FILE* file = path ? fopen(path, "w") : nullptr) fwrite(&counters, sizeof counters, 1, file), fclose(file);
}

bool started;
int retained;
thread_local bool current;
// The stream that this thread used last, and what it is capturing.
thread_local Stream* last_used;
thread_local Queue* capture;
std::set<void*> streams;
// The kernels that end a pass.
std::set<const void*> readouts;
std::map<uint64_t, Allocation> allocations;

template <class T>
int create(T** handle, T* object) {
    TAKE_TURN;
    REQUIRE(has_context());
    *handle = object;
    count_objects(1);
    return 0;
}

bool is_idle() { return !streams.count(last_used) || last_used->work.empty(); }

template <class T>
int destroy(T* object, bool may_be_busy = false) {
    TAKE_TURN;
    REQUIRE(has_context() && (may_be_busy || is_idle()));
    delete object;
    count_objects(-1);
    return 0;
}

int push(void* on, Work work) {
    TAKE_TURN;
    REQUIRE(has_context() && streams.count(on));
    last_used = static_cast<Stream*>(on);
    (capture ? *capture : last_used->work).push_back(work);
    return 0;
}

// Runs a stream's work for as long as it `goes_on` and nothing has to wait.
int run(Stream* stream, std::function<bool()> goes_on) {
    REQUIRE(has_context() && streams.count(stream) && !capture);
    if (launches_left < 0) return LAUNCH_FAILED;
    last_used = stream;
    while (goes_on() && stream->work.front()()) stream->work.pop_front();
    return goes_on() ? NOT_READY : 0;
}

}  // namespace

std::recursive_mutex turn;

int breach(const char* rule) {
    TAKE_TURN;
    fprintf(stderr, "CUDA rule broken: %s\n", rule);
    ++counters.breaches;
    return INVALID_VALUE;
}

bool has_context() { return retained > 0 && current; }
bool is_capturing() { return capture; }
void count_objects(int change) {
    TAKE_TURN;
    counters.live_objects += change;
}

void count_fp8_product() { ++counters.fp8_products; }

void note_magnitude(float value) { counters.largest_half = std::max<int64_t>(counters.largest_half, value); }

bool is_device_memory(uint64_t address, size_t bytes) {
    TAKE_TURN;
    auto after = allocations.upper_bound(address);
    return after != allocations.begin() && address + bytes <= std::prev(after)->first + std::prev(after)->second.bytes;
}

int enqueue(void* on, std::function<void()> work) {
    return push(on, [work] { return work(), true; });
}

extern "C" {

Counters stand_in_counters() { return counters; }

int cuDriverGetVersion(int* version) { return *version = 13000, 0; }
int cuGetErrorString(int, const char** text) { return *text = "refused by the stand-in", 0; }

int cuInit(unsigned flags) {
    const char* visible = getenv("CUDA_VISIBLE_DEVICES");
    return started = flags == 0, visible && *visible != '0' ? NO_DEVICE : 0;
}

int cuDeviceGetCount(int* count) { return *count = 1, started ? 0 : breach("cuInit comes first"); }
int cuDeviceGet(int* device, int ordinal) { return *device = 0, ordinal == 0 ? 0 : INVALID_VALUE; }
int cuDeviceGetName(char* name, int size, int) { return snprintf(name, size, "Stand-in"), 0; }
int cuDeviceGetUuid_v2(char* uuid, int) { return memcpy(uuid, DEVICE_UUID, 16), 0; }
int cuDeviceTotalMem_v2(size_t* bytes, int) { return *bytes = size_t{1} << 33, 0; }

int cuDeviceGetAttribute(int* value, int attribute, int) {
    constexpr int MULTIPROCESSORS = 16, CAPABILITY_MAJOR = 75, CAPABILITY_MINOR = 76;
    // Few, so that a full pass is quick to emulate.
    if (attribute == MULTIPROCESSORS) return *value = 4, 0;
    REQUIRE(attribute == CAPABILITY_MAJOR || attribute == CAPABILITY_MINOR);
    return *value = attribute == CAPABILITY_MAJOR ? capability() / 10 : capability() % 10, 0;
}

int cuDevicePrimaryCtxRetain(void** context, int) {
    TAKE_TURN;
    return *context = &retained, ++retained, 0;
}

int cuCtxSetCurrent(void* context) { return current = context == &retained, 0; }

int cuDevicePrimaryCtxRelease_v2(int) {
    TAKE_TURN;
    REQUIRE(retained > 0);
    REQUIRE(--retained > 0 || counters.live_objects == 0);
    return 0;
}

int cuStreamCreate(Stream** stream, unsigned) {
    TAKE_TURN;
    return create(stream, last_used = new Stream) ?: (streams.insert(*stream), 0);
}

int cuStreamDestroy_v2(Stream* stream) {
    TAKE_TURN;
    REQUIRE(stream->work.empty() && streams.erase(stream));
    return destroy(stream);
}

int cuStreamQuery(Stream* stream) {
    TAKE_TURN;
    return run(stream, [=] { return !stream->work.empty(); });
}

int cuEventCreate(Event** event, unsigned) { return create(event, new Event); }
int cuEventDestroy_v2(Event* event) { return destroy(event); }

int cuEventRecord(Event* event, Stream* stream) {
    REQUIRE(!event->stream && !capture);
    event->stream = stream;
    const int status = enqueue(stream, [=] { event->stream = nullptr; });
    // A GPU that waits for nothing has done its work before the host asks.
    return status || !getenv("STAND_IN_SKIPS_WAITS") ? status : cuStreamQuery(stream);
}

int cuEventQuery(Event* event) {
    TAKE_TURN;
    return event->stream ? run(event->stream, [=] { return event->stream != nullptr; }) : 0;
}

// New memory is full of NaNs and ends at a page that faults.
int cuMemAlloc_v2(uint64_t* address, size_t bytes) {
    TAKE_TURN;
    REQUIRE(has_context() && !capture && bytes > 0);
    if (static_cast<int64_t>(bytes) > memory_left) return OUT_OF_MEMORY;
    memory_left -= bytes;
    const size_t padded = (bytes + 255) / 256 * 256, usable = (padded + PAGE - 1) / PAGE * PAGE;
    char* pages = static_cast<char*>(mmap(nullptr, usable + PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    mprotect(pages, usable, PROT_READ | PROT_WRITE);
    memset(pages, 0xff, usable);
    *address = reinterpret_cast<uint64_t>(pages + usable - padded);
    allocations[*address] = {bytes, pages, usable + PAGE, nullptr};
    return count_objects(1), 0;
}

int cuMemFree_v2(uint64_t address) {
    TAKE_TURN;
    REQUIRE(has_context() && !capture && is_idle() && allocations.count(address));
    const Allocation allocation = allocations.extract(address).mapped();
    if (allocation.external) --allocation.external->mappings;
    else memory_left += allocation.bytes;
    munmap(allocation.pages, allocation.page_bytes);
    return count_objects(-1), 0;
}

int cuMemHostAlloc(char** memory, size_t bytes, unsigned) { return create(memory, static_cast<char*>(operator new(bytes))); }
int cuMemFreeHost(void* memory) { return operator delete(memory), destroy<int>(nullptr); }

int cuMemcpyHtoDAsync_v2(uint64_t to, const void* from, size_t bytes, void* on) {
    REQUIRE(is_device_memory(to, bytes));
    return enqueue(on, [=] { memcpy(reinterpret_cast<void*>(to), from, bytes); });
}

int cuMemcpyDtoHAsync_v2(void* to, uint64_t from, size_t bytes, void* on) {
    REQUIRE(is_device_memory(from, bytes));
    return enqueue(on, [=] { memcpy(to, reinterpret_cast<void*>(from), bytes), counters.bytes_to_host += bytes; });
}

// The NVRTC mock's "machine code" is the path of a shared library.
int cuModuleLoadData(void** module, const char* path) {
    void* library = dlopen(path, RTLD_NOW);
    return library ? create(module, library) : INVALID_VALUE;
}

int cuModuleUnload(void* module) { return dlclose(module), destroy<int>(nullptr); }

int cuModuleGetFunction(void** function, void* module, const char* name) {
    TAKE_TURN;
    *function = dlsym(module, (std::string(name) + "_kernel").c_str());
    if (strcmp(name, "readout") == 0) readouts.insert(*function);
    else readouts.erase(*function);
    return *function ? 0 : NOT_FOUND;
}

int cuLaunchKernel(const Kernel* kernel, unsigned x, unsigned y, unsigned z, unsigned threads, unsigned block_y,
                   unsigned block_z, unsigned shared_bytes, void* on, void** arguments, void** extra) {
    REQUIRE(x > 0 && y > 0 && z > 0 && y < 65536 && z < 65536);
    REQUIRE(threads == kernel->threads && threads <= 1024 && block_y == 1 && block_z == 1);
    REQUIRE(shared_bytes == 0 && !extra);
    TAKE_TURN;
    --launches_left;
    if (Stream* stream = static_cast<Stream*>(on); readouts.count(kernel) && streams.count(on)) {
        ++counters.passes;
        counters.idle_starts += stream->passes++ == 0;
        enqueue(on, [=] { --stream->passes; });
    }
    return enqueue(on, [=, bound = kernel->bind(arguments)] { kernel->run(bound, {x, y, z}, threads); });
}

int cuStreamBeginCapture_v2(void* on, int) {
    REQUIRE(has_context() && on == last_used && !capture);
    return capture = new Queue, 0;
}

int cuStreamEndCapture(void* on, Queue** graph) {
    REQUIRE(on == last_used && capture);
    Queue* recorded = capture;
    return capture = nullptr, create(graph, recorded);
}

int cuGraphInstantiateWithFlags(Queue** executable, Queue* graph, uint64_t) {
    return create(executable, new Queue(*graph));
}

int cuGraphDestroy(Queue* graph) { return destroy(graph, true); }
int cuGraphExecDestroy(Queue* executable) { return destroy(executable); }

int cuGraphLaunch(Queue* executable, void* on) {
    TAKE_TURN;
    ++counters.graph_launches;
    return enqueue(on, [=] { for (Work& work : *executable) work(); });
}

struct MemoryDescription {
    int type;
    alignas(8) int descriptor;
    void* rest_of_union;
    uint64_t size;
    unsigned flags, reserved[16];
};

int cuImportExternalMemory(ExternalMemory** memory, const MemoryDescription* description) {
    constexpr int OPAQUE_FD = 1;
    const int descriptor = description->descriptor;
    REQUIRE(description->type == OPAQUE_FD);
    for (unsigned reserved : description->reserved) REQUIRE(reserved == 0);
    REQUIRE(description->size == word(descriptor, SIZE));
    REQUIRE(description->flags == word(descriptor, DEDICATED));
    set_word(descriptor, IMPORTS, word(descriptor, IMPORTS) + 1);
    return create(memory, new ExternalMemory{descriptor, description->size, 0});
}

struct BufferDescription {
    uint64_t offset, size;
    unsigned flags;
};

int cuExternalMemoryGetMappedBuffer(uint64_t* address, ExternalMemory* memory, const BufferDescription* buffer) {
    TAKE_TURN;
    REQUIRE(has_context() && buffer->flags == 0 && buffer->offset + buffer->size <= memory->size);
    void* pages = mmap(nullptr, memory->size, PROT_READ, MAP_SHARED, memory->descriptor, PAGE);
    REQUIRE(pages != MAP_FAILED);
    *address = reinterpret_cast<uint64_t>(pages) + buffer->offset;
    allocations[*address] = {buffer->size, static_cast<char*>(pages), memory->size, memory};
    return ++memory->mappings, count_objects(1), 0;
}

// Closing fails if the caller has already closed a descriptor that it gave away.
int cuDestroyExternalMemory(ExternalMemory* memory) {
    REQUIRE(memory->mappings == 0);
    set_word(memory->descriptor, IMPORTS, word(memory->descriptor, IMPORTS) - 1);
    REQUIRE(close(memory->descriptor) == 0);
    return destroy(memory);
}

struct SemaphoreDescription {
    int type;
    alignas(8) int descriptor;
    void* rest_of_union;
    unsigned flags;
};

int cuImportExternalSemaphore(int** semaphore, const SemaphoreDescription* description) {
    constexpr int TIMELINE_SEMAPHORE_FD = 9;
    REQUIRE(description->type == TIMELINE_SEMAPHORE_FD && description->flags == 0);
    set_word(description->descriptor, IMPORTS, 1);
    return create(semaphore, new int(description->descriptor));
}

int cuDestroyExternalSemaphore(int* semaphore) {
    set_word(*semaphore, IMPORTS, 0);
    REQUIRE(close(*semaphore) == 0);
    return destroy(semaphore);
}

// Both kinds of parameters start with the timeline's value.
int cuWaitExternalSemaphoresAsync(int* const* semaphores, const uint64_t* value, unsigned count, void* on) {
    REQUIRE(count == 1 && !capture);
    TAKE_TURN;
    ++counters.semaphore_waits;
    if (getenv("STAND_IN_SKIPS_WAITS")) return 0;
    return push(on, [descriptor = **semaphores, value = *value] { return word(descriptor, VALUE) >= value; });
}

int cuSignalExternalSemaphoresAsync(int* const* semaphores, const uint64_t* value, unsigned count, void* on) {
    REQUIRE(count == 1 && !capture);
    return enqueue(on, [descriptor = **semaphores, value = *value] {
        if (value <= word(descriptor, VALUE) || !set_word(descriptor, VALUE, value)) breach("a timeline only rises");
    });
}
}
