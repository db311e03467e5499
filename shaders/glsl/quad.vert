#version 460
#extension GL_GOOGLE_include_directive : require
// A strip of four vertices for each quad. The first ones are the eyes' pictures, so a quad's index is also its layer.
#include "screen.glsl"

layout(location = 0) out vec2 texel;
layout(location = 1) flat out vec4 color;
layout(location = 2) flat out float layer;

void main() {
    Quad quad = quads[gl_InstanceIndex];
    vec2 place = vec2(gl_VertexIndex & 1, gl_VertexIndex >> 1);
    gl_Position = vec4((quad.corner + place.x * quad.across + place.y * quad.down) / screen.size * 2.0 - 1.0, 0.0, 1.0);
    texel = mix(quad.texels.xy, quad.texels.zw, place);
    color = quad.color;
    layer = float(gl_InstanceIndex);
}
