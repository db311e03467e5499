#version 460
#extension GL_GOOGLE_include_directive : require
#extension GL_EXT_control_flow_attributes : require
// Writes a view's statistics, from which the host decides whether the scorer should see it.
#include "post_process.glsl"
#include "reduce.glsl"

// A difference in any channel that counts as detail: about 10 levels of 255.
const float VISIBLE = 0.04;

vec3 shown(uint column, uint row, uint view) {
    return unpackUnorm4x8(pixels[pixel_index(cell_pixel(column, row), view)]).rgb;
}

void main() {
    uint view = gl_WorkGroupID.x, row = gl_LocalInvocationIndex;
    vec4 shares = vec4(0.0), moments = vec4(0.0);
    vec3 left = shown(0u, row, view);
    for (uint column = 0u; column < columns_of(row); column++) {
        ivec3 at = ivec3(ivec2(cell_pixel(column, row)) * SUPERSAMPLE, view);
        float depth = imageLoad(unlit_image, at).a;
        SplatPixel splats = splats_at(cell_pixel(column, row), view);
        depth = splats.depth == 0.0 ? depth : abs(splats.depth);
        float coverage = mix(imageLoad(lit_image, at).a, 1.0, unpack_layer(splats.front).a);
        bool opaque = depth != 0.0;
        vec3 color = shown(column, row, view);
        vec3 change = max(abs(color - left), abs(color - shown(column, max(row, 1u) - 1u, view)));
        left = color;
        shares += vec4(coverage, depth < 0.0, opaque && abs(depth) < post.near || splats.depth < 0.0,
                       any(greaterThan(change, vec3(VISIBLE))));
        float luma = dot(color, LUMA);
        moments += vec4(luma, luma * luma, opaque, opaque ? log2(abs(depth)) : 0.0);
    }
    shares = grid_mean(shares);
    moments = grid_mean(moments);
    if (row != 0u) return;

    float contrast = sqrt(max(moments.y - moments.x * moments.x, 0.0));
    float depth = moments.z > 0.0 ? exp2(moments.w / moments.z) : 0.0;
    statistics[view] =
        Statistics(shares.x, shares.y, shares.z, shares.w, statistics[view].exposure, moments.x, contrast, depth);
}
