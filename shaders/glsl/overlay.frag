#version 460
#extension GL_GOOGLE_include_directive : require
#include "screen.glsl"

layout(location = 0) in vec2 texel;
layout(location = 1) flat in vec4 color;
layout(location = 0) out vec4 shown;

void main() {
    shown = color * textureLod(atlas, texel / vec2(textureSize(atlas, 0)), 0.0);
}
