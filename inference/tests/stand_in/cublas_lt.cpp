// A strict mock of cuBLASLt: D = epilogue(alpha Aᵀ B + beta C), column-major, in f16 or FP8 with f32 sums.
//
// STAND_IN_WRONG_TYPE plants a fault in the GEMMs whose operands have that type: 2 for f16, or 28 for FP8.
#include <cmath>
#include <cstring>
#include <vector>

#include "stand_in.h"

namespace {

constexpr int REAL_32F = 0, REAL_16F = 2, REAL_8F_E4M3 = 28, COMPUTE_32F = 68;
constexpr int TRANSPOSE_A = 3, EPILOGUE = 7, BIAS_POINTER = 8, FAST_ACCUMULATION = 25, BIAS_TYPE = 26;
constexpr int MAX_WORKSPACE = 1, REDUCTION_SCHEMES = 3;
constexpr unsigned PLAIN = 1, BIAS = 4, GELU_BIAS = 36;

struct Layout {
    uint64_t rows, columns, leading;
    int type = REAL_16F;

    size_t value_bytes() const { return type == REAL_16F ? 2 : 1; }
};

struct Operation {
    int32_t transpose_a = 0;
    uint32_t epilogue = PLAIN;
    uint64_t bias = 0;
    int32_t bias_type = REAL_16F;
    int8_t is_fast = 0;
};

struct Preference {
    uint64_t workspace = 0;
    uint32_t reductions = 7;
};

// An algorithm is good only for the problem that it was chosen for.
struct Algorithm {
    uint64_t m, n, k, epilogue, workspace, type, unused[2];
};

struct Heuristic {
    Algorithm algorithm;
    size_t workspace;
    int state;
    float waves;
    int reserved[4];
};

template <class T>
int create(T** handle, T object) {
    return *handle = new T(object), count_objects(1), 0;
}

template <class T>
int destroy(T* object) {
    return delete object, count_objects(-1), 0;
}

template <class T>
int assign(T& attribute, const void* value, size_t size) {
    REQUIRE(size == sizeof attribute);
    return memcpy(&attribute, value, size), 0;
}

// The heuristic assumes 256-byte alignment unless told otherwise, and tensor cores need columns of whole 16 bytes.
bool holds(uint64_t address, Layout layout) {
    return address % 256 == 0 && layout.leading * layout.value_bytes() % 16 == 0 &&
           is_device_memory(address, layout.value_bytes() * (layout.leading * (layout.columns - 1) + layout.rows));
}

float load(uint64_t address, Layout layout, size_t row, size_t column) {
    const size_t at = column * layout.leading + row;
    if (layout.type == REAL_16F) return reinterpret_cast<const _Float16*>(address)[at];
    return decode_fp8(reinterpret_cast<const uint8_t*>(address)[at]);
}

void store(uint64_t address, Layout layout, size_t row, size_t column, float value) {
    const size_t at = column * layout.leading + row;
    if (layout.type == REAL_16F) reinterpret_cast<_Float16*>(address)[at] = static_cast<_Float16>(value);
    else reinterpret_cast<uint8_t*>(address)[at] = encode_fp8(value);
}

using Eight = float __attribute__((vector_size(32)));

// The matrix in f32, column after column.
std::vector<Eight> widen(uint64_t address, Layout layout) {
    std::vector<Eight> values(layout.rows / 8 * layout.columns);
    float* next = reinterpret_cast<float*>(values.data());
    for (size_t column = 0; column < layout.columns; ++column)
        for (size_t row = 0; row < layout.rows; ++row) *next++ = load(address, layout, row, column);
    return values;
}

}  // namespace

extern "C" {

size_t cublasLtGetCudartVersion() { return 13000; }
int cublasLtCreate(int** handle) { return has_context() ? create(handle, 0) : breach("a handle needs a context"); }
int cublasLtDestroy(int* handle) { return destroy(handle); }
int cublasLtMatrixLayoutDestroy(Layout* layout) { return destroy(layout); }
int cublasLtMatmulDescDestroy(Operation* operation) { return destroy(operation); }
int cublasLtMatmulPreferenceCreate(Preference** preference) { return create(preference, {}); }
int cublasLtMatmulPreferenceDestroy(Preference* preference) { return destroy(preference); }

int cublasLtMatrixLayoutCreate(Layout** layout, int type, uint64_t rows, uint64_t columns, uint64_t leading) {
    REQUIRE((type == REAL_16F || (type == REAL_8F_E4M3 && capability() >= 89)) && leading >= rows);
    return create(layout, {rows, columns, leading, type});
}

int cublasLtMatmulDescCreate(Operation** operation, int compute_type, int scale_type) {
    REQUIRE(compute_type == COMPUTE_32F && scale_type == REAL_32F);
    return create(operation, {});
}

int cublasLtMatmulDescSetAttribute(Operation* operation, int name, const void* value, size_t size) {
    if (name == TRANSPOSE_A) return assign(operation->transpose_a, value, size);
    if (name == EPILOGUE) return assign(operation->epilogue, value, size);
    if (name == FAST_ACCUMULATION) return assign(operation->is_fast, value, size);
    if (name == BIAS_TYPE) return assign(operation->bias_type, value, size);
    REQUIRE(name == BIAS_POINTER);
    return assign(operation->bias, value, size);
}

int cublasLtMatmulPreferenceSetAttribute(Preference* preference, int name, const void* value, size_t size) {
    if (name == MAX_WORKSPACE) return assign(preference->workspace, value, size);
    REQUIRE(name == REDUCTION_SCHEMES);
    return assign(preference->reductions, value, size);
}

int cublasLtMatmulAlgoGetHeuristic(int*, Operation* operation, Layout*, Layout* b, Layout*, Layout* d,
                                   Preference* preference, int wanted, Heuristic* results, int* found) {
    REQUIRE(has_context() && !is_capturing() && wanted > 0);
    *results = {{d->rows, d->columns, b->rows, operation->epilogue, preference->workspace, uint64_t(b->type)},
                preference->workspace};
    return *found = 1, 0;
}

int cublasLtMatmul(int*, Operation* operation, const float* alpha, uint64_t a, Layout* a_layout, uint64_t b,
                   Layout* b_layout, const float* beta, uint64_t c, Layout* c_layout, uint64_t d, Layout* d_layout,
                   const Algorithm* algorithm, uint64_t workspace, size_t workspace_bytes, void* stream) {
    const Operation op = *operation;
    const Layout la = *a_layout, lb = *b_layout, lc = *c_layout, ld = *d_layout;
    const size_t m = ld.rows, n = ld.columns, k = lb.rows;
    const bool fp8 = la.type == REAL_8F_E4M3;
    REQUIRE(op.transpose_a && la.columns == m && la.rows == k && lb.columns == n && lc.rows == m && lc.columns == n);
    REQUIRE(lb.type == la.type && lc.type == REAL_16F && op.bias_type == REAL_16F);
    REQUIRE(fp8 || (ld.type == REAL_16F && !op.is_fast));
    REQUIRE(algorithm->m == m && algorithm->n == n && algorithm->k == k && algorithm->epilogue == op.epilogue);
    REQUIRE(algorithm->type == uint64_t(la.type));
    REQUIRE(holds(a, la) && holds(b, lb) && holds(d, ld) && d != a && d != b);
    REQUIRE((*beta == 0 || holds(c, lc)) && (c != d || ld.type == lc.type));
    REQUIRE(workspace % 256 == 0 && workspace_bytes >= algorithm->workspace);
    REQUIRE(is_device_memory(workspace, workspace_bytes));
    REQUIRE((op.epilogue == BIAS || op.epilogue == GELU_BIAS) && holds(op.bias, {m, 1, m}));

    const float factor = setting("STAND_IN_WRONG_TYPE") == la.type ? -*alpha : *alpha;
    return enqueue(stream, [=, beta = *beta] {
        if (fp8) count_fp8_product();
        const auto left = widen(a, la), right = widen(b, lb);
        float largest = 0;
        // Eight rows at a time, which stay in the processor's cache.
        for (size_t first = 0; first < m; first += 8) {
            for (size_t column = 0; column < n; ++column) {
                Eight sums[8] = {};
                for (size_t i = 0; i < k / 8; ++i)
                    for (size_t j = 0; j < 8; ++j) sums[j] += left[(first + j) * k / 8 + i] * right[column * k / 8 + i];
                for (size_t row = first; row < first + 8; ++row) {
                    float x = load(op.bias, {m, 1, m}, row, 0) + (beta ? beta * load(c, lc, row, column) : 0);
                    for (int lane = 0; lane < 8; ++lane) x += factor * sums[row - first][lane];
                    if (op.epilogue == GELU_BIAS) x *= 0.5f + 0.5f * std::tanh(0.7978846f * (x + 0.044715f * x * x * x));
                    store(d, ld, row, column, x);
                    largest = std::fmax(largest, std::fabs(x));
                }
            }
        }
        note_magnitude(largest);
    });
}
}
