// What the shaders that put a frame on the screen share.
#include "records.glsl"

layout(set = 0, binding = 0) uniform sampler2DArray frame_image;
layout(set = 0, binding = 1) uniform sampler2D atlas;
layout(set = 0, binding = 2) readonly buffer Quads { Quad quads[]; };

layout(push_constant) uniform ScreenConstants {
    vec2 size;
    vec2 drawn;
    float sharpness;
} screen;
