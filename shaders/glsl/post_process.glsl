// What the three shaders of post-processing share. Their output is the buffer that the scorer reads.
#extension GL_EXT_buffer_reference : require
#include "records.glsl"
#include "canvas.glsl"

layout(constant_id = 0) const int SUPERSAMPLE = 1;
layout(constant_id = 1) const uint BACKGROUND = 0u;
layout(constant_id = 2) const uint TONEMAP = 0u;
// A final picture, and not a tile or a frame.
layout(constant_id = 3) const bool IS_PICTURE = false;
layout(constant_id = 4) const bool HAS_SPLATS = false;
// Anything may be drawn unlit.
layout(constant_id = 5) const bool HAS_UNLIT = true;

layout(set = 1, binding = 3) buffer Pixels { uint pixels[]; };
layout(set = 1, binding = 4) buffer StatisticsTable { Statistics statistics[]; };

struct SplatPixel { uint front[2]; uint behind[2]; float depth; };
layout(buffer_reference, std430, buffer_reference_align = 4) readonly buffer SplatPixels { SplatPixel at[]; };

layout(push_constant) uniform PostProcessConstants {
    vec4 background;
    vec4 window;
    uvec2 size;
    vec2 exposure_range;
    float exposure_base;
    float near;
    SplatPixels splats;
} post;

uint pixel_index(uvec2 pixel, uint view) {
    return (view * post.size.y + pixel.y) * post.size.x + pixel.x;
}

vec4 unpack_layer(uint words[2]) {
    return vec4(unpackUnorm2x16(words[0]), unpackUnorm2x16(words[1]));
}

SplatPixel splats_at(uvec2 pixel, uint view) {
    return HAS_SPLATS ? post.splats.at[pixel_index(pixel, view)] : SplatPixel(uint[](0u, 0u), uint[](0u, 0u), 0.0);
}
