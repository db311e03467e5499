#version 460
#extension GL_GOOGLE_include_directive : require
#extension GL_EXT_control_flow_attributes : require
#include "records.glsl"
#include "surface.glsl"
#include "lighting.glsl"

// Each pipeline fixes its features, so a material pays only for what it uses.
layout(constant_id = 0) const uint FEATURES = 0u;
#define has(feature) ((FEATURES & (feature)) != 0u)

// lavapipe cannot index samplers at run time, so each material has a descriptor set that names its own arrays.
layout(set = 1, binding = 0) uniform MaterialBlock { MaterialRecord MATERIAL; };
layout(set = 1, binding = 1) uniform sampler2DArray maps[TEXTURE_SLOTS];
#include "material.glsl"

layout(location = 0) in vec3 position;
layout(location = 1) in vec3 normal;
layout(location = 2) in vec4 tangent;
layout(location = 3) in vec4 uvs;
layout(location = 4) in vec4 color;
layout(location = 5) flat in vec3 eye;

layout(location = 0) out vec4 lit;    // radiance, coverage
layout(location = 1) out vec4 unlit;  // colour, depth: negative for a back face

// The rasteriser's own gradients are the surface's, and lavapipe applies them faster when they are left implicit.
#define READ(slot) \
    texels[slot] = has(1u << slot) \
        ? texture(maps[slot], vec3(footprint(surface, MATERIAL.textures[slot]).uv, MATERIAL.textures[slot].layer)) \
        : vec4(1.0)

void main() {
    Surface surface = Surface(eye, position, dFdx(position), dFdy(position), normal, tangent, uvs, dFdx(uvs), dFdy(uvs),
                              has(FEATURE_VERTEX_COLOR) ? color : vec4(1.0), gl_FragCoord.xy, 1.0 / gl_FragCoord.w);
    READ(SLOT_BASE_COLOR);
    READ(SLOT_FINISH);
    READ(SLOT_NORMAL);
    READ(SLOT_OCCLUSION);
    READ(SLOT_EMISSIVE);
    vec4 base = base_color(surface);
    if (has(FEATURE_CUTOUT) && base.a < MATERIAL.cutoff) discard;
    if (has(FEATURE_DEPTH_ONLY)) return;

    // When blending, alpha weighs both targets, and the pipeline leaves the second one's own alpha alone.
    float alpha = has(FEATURE_BLEND) ? saturate(base.a) : 1.0;
    // A line that should be thinner than a pixel is drawn fainter.
    if (has(FEATURE_LINES)) alpha *= min(lighting.texels.w, 1.0);
    float depth = min(surface.depth, 6e4) * (gl_FrontFacing ? 1.0 : -1.0);
    lit = vec4(has(FEATURE_UNLIT) ? vec3(0.0) : shade(surface, base.rgb), 1.0) * alpha;
    unlit = vec4(has(FEATURE_UNLIT) ? base.rgb * alpha : vec3(0.0), has(FEATURE_BLEND) ? alpha : depth);
}
