#version 460
#extension GL_GOOGLE_include_directive : require
// Stretches the part of the frame that was drawn, and sharpens it within the range of its neighbours, so no halo shows.
#include "screen.glsl"

layout(constant_id = 0) const bool SHARPENS = false;

layout(location = 0) in vec2 texel;
layout(location = 2) flat in float layer;
layout(location = 0) out vec4 shown;

// Past the drawn part lie the remains of larger frames.
vec4 tap(vec2 offset) {
    vec2 place = clamp(texel + offset, vec2(0.5), screen.drawn - 0.5) / vec2(textureSize(frame_image, 0).xy);
    return textureLod(frame_image, vec3(place, layer), 0.0);
}

void main() {
    vec4 color = tap(vec2(0.0));
    if (SHARPENS) {
        vec4 a = tap(vec2(0.0, -1.0)), b = tap(vec2(0.866, 0.5)), c = tap(vec2(-0.866, 0.5));
        vec4 sharp = color + screen.sharpness * (color - (a + b + c) / 3.0);
        color = clamp(sharp, min(min(a, b), min(c, color)), max(max(a, b), max(c, color)));
    }
    shown = vec4(mix(vec3(0.5), color.rgb, color.a), 1.0);
}
