#version 460
#extension GL_GOOGLE_include_directive : require
#extension GL_EXT_control_flow_attributes : require
#extension GL_ARB_shader_viewport_layer_array : require
#include "records.glsl"
#include "surface.glsl"

layout(constant_id = 0) const uint FEATURES = 0u;
layout(constant_id = 1) const uint TEXTURES = 0u;
layout(set = 0, binding = 0) uniform LightingBlock { LightingRecord lighting; };

layout(location = 0) in vec3 position;
layout(location = 1) in vec4 normal;
layout(location = 2) in vec4 tangent;
layout(location = 3) in vec4 uvs;
layout(location = 4) in vec4 color;
// A DrawRecord. Attributes cost lavapipe one load a draw; a buffer would cost it a gather for each vertex.
layout(location = 5) in mat4 clip_from_mesh;
layout(location = 9) in mat3x4 relative_from_mesh;
layout(location = 12) in vec4 eye_and_layer;

layout(location = 0) out vec3 out_position;
layout(location = 1) out vec3 out_normal;
layout(location = 2) out vec4 out_tangent;
layout(location = 3) out vec4 out_uvs;
layout(location = 4) out vec4 out_color;
layout(location = 5) flat out vec4 out_eye_and_scale;

// Colour commands are tested against the depth that depth-only commands wrote.
invariant gl_Position;

void main() {
    gl_Position = clip_from_mesh * vec4(position, 1.0);
    gl_Layer = int(eye_and_layer.w);
    if ((FEATURES & FEATURE_POINTS) != 0u) {
        // Large enough to close the gaps in a scan, within bounds that keep a sparse cloud a cloud of dots.
        float spacing = uvs.z * length(transpose(mat3(clip_from_mesh))[1]) * 0.5 * lighting.height / gl_Position.w;
        gl_PointSize = max(clamp(2.4 * spacing, 2.0 * lighting.line_width, float(MAX_POINT_LINES) * lighting.line_width), 2.0);
    }
    // Lines often trace the edges of faces, and must win against them.
    if ((FEATURES & FEATURE_LINES) != 0u) gl_Position.z *= 1.003;
    if (TEXTURES != 0u || (FEATURES & FEATURE_TANGENTS) != 0u) out_uvs = uvs;
    if ((FEATURES & FEATURE_VERTEX_COLOR) != 0u) out_color = color;
    if ((FEATURES & (FEATURE_UNLIT | FEATURE_DEPTH_ONLY)) != 0u) return;

    out_position = vec4(position, 1.0) * relative_from_mesh;
    out_eye_and_scale = vec4(eye_and_layer.xyz, (FEATURES & FEATURE_TRANSMISSION) != 0u ? scale_of(mat3(relative_from_mesh)) : 1.0);
    vec3 turned_normal = normal.xyz;
    vec4 turned_tangent = tangent;
    turn_frame(transpose(mat3(relative_from_mesh)), turned_normal, turned_tangent);
    out_normal = turned_normal;
    if ((FEATURES & FEATURE_TANGENTS) != 0u) out_tangent = turned_tangent;
}
