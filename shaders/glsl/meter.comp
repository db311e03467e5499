#version 460
#extension GL_GOOGLE_include_directive : require
#extension GL_EXT_control_flow_attributes : require
// Chooses a view's exposure from its lit surfaces. Unlit ones and the background keep their colours whatever it is.
#include "post_process.glsl"
#include "reduce.glsl"

// The geometric mean of luminance that the meter aims at.
const float KEY = 0.22;
// The meter goes only this share of the way, so that a dark place still looks darker than a bright one.
const float ADAPTATION = 0.75;
// Where the brighter parts, taken as the fourth-power mean, may end up.
const float HIGHLIGHTS = 0.72;

void main() {
    uint view = gl_WorkGroupID.x;
    vec4 sum = vec4(0.0);
    for (uint column = 0u; column < columns_of(gl_LocalInvocationIndex); column++) {
        ivec3 at = ivec3(ivec2(cell_pixel(column, gl_LocalInvocationIndex)) * SUPERSAMPLE, view);
        vec4 lit = imageLoad(lit_image, at);
        // The limits keep black paint and lamps from deciding the exposure.
        float luminance = dot(lit.rgb, LUMA) * exp2(post.exposure_base) / max(lit.a, 1e-3);
        float weight = luminance > 0.0 ? lit.a : 0.0;
        luminance = clamp(luminance, 0.01, 1.5);
        sum += weight * vec4(1.0, log2(luminance), luminance * luminance * luminance * luminance, 0.0);
    }
    vec4 mean = grid_mean(sum);
    if (gl_LocalInvocationIndex != 0u) return;

    float stops = 0.0;
    if (mean.x > 0.0) {
        stops = min(ADAPTATION * (log2(KEY) - mean.y / mean.x), log2(HIGHLIGHTS) - 0.25 * log2(mean.z / mean.x));
    }
    statistics[view].exposure = clamp(post.exposure_base + stops, post.exposure_range.x, post.exposure_range.y);
}
