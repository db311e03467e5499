#version 460
#extension GL_GOOGLE_include_directive : require
#extension GL_EXT_control_flow_attributes : require
#include "records.glsl"
#include "surface.glsl"
#include "lighting.glsl"

// Each pipeline fixes its features, so a material pays only for what it uses.
layout(constant_id = 0) const uint FEATURES = 0u;
layout(constant_id = 1) const uint TEXTURES = 0u;
#define has(feature) ((FEATURES & (feature)) != 0u)
#define reads(slot) ((TEXTURES & (1u << (slot))) != 0u)

// lavapipe cannot index samplers at run time, so each material has a descriptor set that names its own arrays.
layout(set = 1, binding = 0) uniform MaterialBlock { MaterialRecord MATERIAL; };
layout(set = 1, binding = 1) uniform sampler2DArray maps[CORE_SLOTS];
layout(set = 2, binding = 0) uniform sampler2DArray more_maps[TEXTURE_SLOTS - CORE_SLOTS];
#include "shade.glsl"

layout(location = 0) in vec3 position;
layout(location = 1) in vec3 normal;
layout(location = 2) in vec4 tangent;
layout(location = 3) in vec4 uvs;
layout(location = 4) in vec4 color;
layout(location = 5) flat in vec4 eye_and_scale;

layout(location = 0) out vec4 lit;    // radiance, coverage
layout(location = 1) out vec4 unlit;  // colour, depth: negative for a back face

// The rasteriser's own gradients are the surface's, and lavapipe applies them faster when they are left implicit.
#define READ(slot, map) \
    texels[slot] = reads(slot) \
        ? texture(map, vec3(footprint(surface, MATERIAL.textures[slot]).uv, MATERIAL.textures[slot].layer)) \
        : vec4(1.0);
#define CORE(slot) READ(slot, maps[slot])
#define MORE(slot) READ(slot, more_maps[slot - CORE_SLOTS])

void main() {
    Surface surface = Surface(eye_and_scale.xyz, position, dFdx(position), dFdy(position), normal, tangent, uvs, dFdx(uvs),
                              dFdy(uvs), has(FEATURE_VERTEX_COLOR) ? color : vec4(1.0), gl_FragCoord.xy,
                              1.0 / gl_FragCoord.w, eye_and_scale.w);
    CORE(0u) CORE(1u) CORE(2u) CORE(3u) CORE(4u)
    MORE(5u) MORE(6u) MORE(7u) MORE(8u) MORE(9u) MORE(10u) MORE(11u) MORE(12u) MORE(13u) MORE(14u) MORE(15u) MORE(16u)
    vec4 base = base_color(surface);
    if (has(FEATURE_CUTOUT) && base.a < MATERIAL.cutoff) discard;
    if (has(FEATURE_REFRACTS) && lighting.hides_glass != 0u) discard;
    if (has(FEATURE_POINTS) && distance(gl_PointCoord, vec2(0.5)) > 0.55 && lighting.line_width >= 1.0) discard;
    if (has(FEATURE_DEPTH_ONLY)) return;

    float coverage = has(FEATURE_ALPHA_BLEND) ? saturate(base.a) : 1.0;
    // A line that should be thinner than a pixel is drawn fainter.
    if (has(FEATURE_LINES)) coverage *= min(lighting.line_width, 1.0);
    lit = (has(FEATURE_UNLIT) ? vec4(0.0, 0.0, 0.0, 1.0) : shade(surface, base.rgb)) * coverage;
    // When blending, alpha weighs both targets, and the pipeline leaves the second one's own alpha alone.
    float depth = min(surface.depth, 6e4) * (gl_FrontFacing ? 1.0 : -1.0);
    unlit = vec4(has(FEATURE_UNLIT) ? base.rgb * coverage : vec3(0.0), has(FEATURE_BLEND_STAGE) ? lit.a : depth);
}
