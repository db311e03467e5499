// One workgroup reduces one view: each thread takes a row of a coarse grid of cells.

const uint CELLS = STATISTICS_GRID;
layout(local_size_x = CELLS) in;

shared vec4 partial_sums[CELLS];

// A tiny view has a cell for each pixel, and the threads past its last row add nothing.
uint cells() {
    return min(CELLS, max(post.size.x, post.size.y));
}

uint columns_of(uint row) {
    return row < cells() ? cells() : 0u;
}

uvec2 cell_pixel(uint column, uint row) {
    return min((uvec2(column, row) * 2u + 1u) * post.size / (cells() * 2u), post.size - 1u);
}

// The mean over all cells, in thread 0. The order is fixed, so a tile's figures never depend on its batch.
vec4 grid_mean(vec4 row_sum) {
    barrier();
    partial_sums[gl_LocalInvocationIndex] = row_sum;
    barrier();
    vec4 sum = vec4(0.0);
    if (gl_LocalInvocationIndex == 0u) {
        for (uint row = 0u; row < cells(); row++) sum += partial_sums[row];
    }
    return sum / float(cells() * cells());
}
