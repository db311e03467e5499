// A strict stand-in for cuBLASLt: D = epilogue(alpha op(A) B), column-major, in f16 with f32 sums.
#include <cmath>
#include <cstring>
#include <vector>

#include "stand_in.h"

namespace {

constexpr int REAL_32F = 0, REAL_16F = 2, COMPUTE_32F = 68;
constexpr int TRANSPOSE_A = 3, EPILOGUE = 7, BIAS_POINTER = 8;
constexpr int MOST_WORKSPACE = 1, REDUCTION_SCHEMES = 3;
constexpr unsigned PLAIN = 1, BIAS = 4, GELU_BIAS = 36;

struct Layout {
    uint64_t rows, columns, leading;
};

struct Operation {
    int32_t transpose_a = 0;
    uint32_t epilogue = PLAIN;
    uint64_t bias = 0;
};

struct Preference {
    uint64_t workspace = 0;
    uint32_t reductions = 7;
};

// An algorithm is good only for the problem that it was chosen for.
struct Algorithm {
    uint64_t m, n, k, epilogue, workspace, unused[3];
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
    return address % 256 == 0 && layout.leading % 8 == 0 &&
           is_device_memory(address, 2 * (layout.leading * (layout.columns - 1) + layout.rows));
}

// The matrix in f32, with each column contiguous, or else each row.
std::vector<float> widen(uint64_t address, Layout layout, bool by_column) {
    std::vector<float> values(layout.rows * layout.columns);
    for (size_t column = 0; column < layout.columns; ++column)
        for (size_t row = 0; row < layout.rows; ++row)
            values[by_column ? column * layout.rows + row : row * layout.columns + column] =
                reinterpret_cast<const _Float16*>(address)[column * layout.leading + row];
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
    REQUIRE(type == REAL_16F && leading >= rows);
    return create(layout, {rows, columns, leading});
}

int cublasLtMatmulDescCreate(Operation** operation, int compute_type, int scale_type) {
    REQUIRE(compute_type == COMPUTE_32F && scale_type == REAL_32F);
    return create(operation, {});
}

int cublasLtMatmulDescSetAttribute(Operation* operation, int name, const void* value, size_t size) {
    if (name == TRANSPOSE_A) return assign(operation->transpose_a, value, size);
    if (name == EPILOGUE) return assign(operation->epilogue, value, size);
    REQUIRE(name == BIAS_POINTER);
    return assign(operation->bias, value, size);
}

int cublasLtMatmulPreferenceSetAttribute(Preference* preference, int name, const void* value, size_t size) {
    if (name == MOST_WORKSPACE) return assign(preference->workspace, value, size);
    REQUIRE(name == REDUCTION_SCHEMES);
    return assign(preference->reductions, value, size);
}

int cublasLtMatmulAlgoGetHeuristic(int*, Operation* operation, Layout*, Layout* b, Layout*, Layout* d,
                                   Preference* preference, int wanted, Heuristic* results, int* found) {
    REQUIRE(has_context() && !is_capturing() && wanted > 0);
    *results = {{d->rows, d->columns, b->rows, operation->epilogue, preference->workspace}, preference->workspace};
    return *found = 1, 0;
}

int cublasLtMatmul(int*, Operation* operation, const float* alpha, uint64_t a, Layout* a_layout, uint64_t b,
                   Layout* b_layout, const float* beta, uint64_t, Layout*, uint64_t d, Layout* d_layout,
                   const Algorithm* algorithm, uint64_t workspace, size_t workspace_bytes, void* stream) {
    const Operation op = *operation;
    const Layout la = *a_layout, lb = *b_layout, ld = *d_layout;
    const size_t m = ld.rows, n = ld.columns, k = lb.rows;
    REQUIRE(lb.columns == n && (op.transpose_a ? la.columns == m && la.rows == k : la.rows == m && la.columns == k));
    REQUIRE(algorithm->m == m && algorithm->n == n && algorithm->k == k && algorithm->epilogue == op.epilogue);
    REQUIRE(holds(a, la) && holds(b, lb) && holds(d, ld) && d != a && d != b);
    REQUIRE(workspace % 256 == 0 && workspace_bytes >= algorithm->workspace);
    REQUIRE(is_device_memory(workspace, workspace_bytes));
    REQUIRE(*beta == 0 && (op.epilogue == BIAS || op.epilogue == GELU_BIAS) && holds(op.bias, {m, 1, m}));

    return enqueue(stream, [=, alpha = *alpha] {
        const auto left = widen(a, la, !op.transpose_a), right = widen(b, lb, true);
        const auto bias = widen(op.bias, {m, 1, m}, true);
        for (size_t column = 0; column < n; ++column) {
            std::vector<float> sums(m);
            float largest = 0;
            for (size_t i = 0; i < k; ++i)
                for (size_t row = 0; row < m; ++row) sums[row] += left[i * m + row] * right[column * k + i];
            for (size_t row = 0; row < m; ++row) {
                float x = alpha * sums[row] + bias[row];
                if (op.epilogue == GELU_BIAS) x *= 0.5f + 0.5f * std::tanh(0.7978846f * (x + 0.044715f * x * x * x));
                reinterpret_cast<_Float16*>(d)[column * ld.leading + row] = static_cast<_Float16>(x);
                largest = std::fmax(largest, std::fabs(x));
            }
            note_magnitude(largest);
        }
    });
}
}
