// What the three shaders of post-processing share. Their output is the buffer that the scorer reads.
#include "records.glsl"
#include "canvas.glsl"

layout(constant_id = 0) const int SUPERSAMPLE = 1;
layout(constant_id = 1) const uint BACKGROUND = 0u;
layout(constant_id = 2) const uint TONEMAP = 0u;
// A final picture, and not a tile or a frame.
layout(constant_id = 3) const bool IS_PICTURE = false;

layout(set = 1, binding = 3) buffer Pixels { uint pixels[]; };
layout(set = 1, binding = 4) buffer StatisticsTable { Statistics statistics[]; };

layout(push_constant) uniform PostProcessConstants {
    vec4 background;
    vec4 window;
    uvec2 size;
    vec2 exposure_range;
    float exposure_base;
    float near;
} post;

uint pixel_index(uvec2 pixel, uint view) {
    return (view * post.size.y + pixel.y) * post.size.x + pixel.x;
}
