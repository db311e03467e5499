#version 460
#extension GL_GOOGLE_include_directive : require
#extension GL_ARB_shader_viewport_layer_array : require
// Covers one view.
#include "far.glsl"

layout(location = 0) out vec3 ray;

void main() {
    vec2 place = vec2(gl_VertexIndex & 1, gl_VertexIndex >> 1);
    gl_Position = vec4(place * 2.0 - 1.0, 0.0, 1.0);
    gl_Layer = int(far.layer);
    ray = far.view.corner.xyz + place.x * far.view.across.xyz + place.y * far.view.down.xyz;
}
