#version 460
#extension GL_GOOGLE_include_directive : require
#extension GL_EXT_control_flow_attributes : require
#extension GL_EXT_buffer_reference : require
// The `trace` back end: one ray for each pixel, followed through blended surfaces and glass until it is absorbed.
#include "records.glsl"
#include "surface.glsl"
#include "lighting.glsl"
#include "canvas.glsl"
#include "traversal.glsl"
#include "hit.glsl"

layout(local_size_x = GROUP_SIDE, local_size_y = GROUP_SIDE) in;

// Surfaces that may tint one ray. Holes do not count. What lies behind more is not drawn.
const int MAX_LAYERS = 64;

// Testing holes during the walk costs one texture read. Finding them after it would cost a new walk from the root.
bool is_hole(Hit hit) {
    if ((SCENE_FEATURES & (FEATURE_CUTOUT | FEATURE_ALPHA_BLEND)) == 0u) return false;
    take_material(hit);
    if (!has(FEATURE_CUTOUT | FEATURE_ALPHA_BLEND)) return false;
    bool back;
    return opacity_at(surface_at(hit, back)) <= 0.0;
}

void main() {
    if (any(greaterThanEqual(gl_GlobalInvocationID.xy, scene.size))) return;
    ViewRecord view = views[gl_WorkGroupID.z];
    eye = view.eye.xyz;
    across = view.across.xyz / float(scene.size.x);
    down = view.down.xyz / float(scene.size.y);
    vec2 pixel = vec2(gl_GlobalInvocationID.xy) + 0.5;
    direction = view.corner.xyz + pixel.x * across + pixel.y * down;

    vec4 lit = vec4(0.0), unlit = vec4(0.0);
    Hit hit = Hit(scene.near, NONE, NONE);
    for (int layer = 0; layer < MAX_LAYERS && lit.a < 0.998; layer++) {
        hit = next_hit(eye, direction, hit, FAR, CULLS_BACKS);
        if (hit.instance == NONE) break;
        take_material(hit);
        if (has(FEATURE_REFRACTS) && lighting.hides_glass != 0u) continue;
        bool back;
        Surface surface = surface_at(hit, back);
        read_texels(surface);

        vec4 base = base_color(surface);
        float weight = (1.0 - lit.a) * opacity(base.a);
        if (has(FEATURE_UNLIT)) unlit.rgb += base.rgb * weight;
        lit += (has(FEATURE_UNLIT) ? vec4(0.0, 0.0, 0.0, 1.0) : shade(surface, base.rgb)) * weight;
        // Glass that refracts has brought what lies behind it along.
        if (is_whole(base.a) && (!has(FEATURE_TRANSMISSION) || has(FEATURE_REFRACTS) && has(FEATURE_FINAL))) {
            unlit.a = min(hit.depth, 6e4) * (back ? -1.0 : 1.0);
            break;
        }
    }
    uint ray = (gl_GlobalInvocationID.z * scene.size.y + gl_GlobalInvocationID.y) * scene.size.x + gl_GlobalInvocationID.x;
    if (COUNTS) {
        Counts(scene.depths).at[ray] = counts;
    } else if ((SCENE_FEATURES & (FEATURE_LINES | FEATURE_POINTS)) != 0u) {
        scene.depths.at[ray] = unlit.a == 0.0 ? 0.0 : scene.near / abs(unlit.a);
    }
    imageStore(lit_image, ivec3(gl_GlobalInvocationID), lit);
    imageStore(unlit_image, ivec3(gl_GlobalInvocationID), unlit);
}
