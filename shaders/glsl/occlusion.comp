#version 460
#extension GL_GOOGLE_include_directive : require
#extension GL_EXT_control_flow_attributes : require
// Ambient occlusion from the horizon in a few directions (after Bavoil, Sainz and Dimitrov 2008). Each pixel of a 4x4
// block takes other directions, which the blur then averages. It knows only what is in the picture.
#include "depth_view.glsl"
#include "surface.glsl"
#include "lighting.glsl"
layout(set = 1, binding = 3) uniform sampler2DArray shadow_depths;
#include "penumbra.glsl"

layout(constant_id = 0) const bool SUN = false;
const int DIRECTIONS = 4;
const int STEPS = 7;
// Makes up for the occluders that are out of reach or out of the picture.
const float STRENGTH = 1.45;

// In units of the central point's depth, which makes the result independent of scale.
vec3 point(ivec2 pixel, ivec2 size, float there, float here) {
    return vec3(((vec2(pixel) + 0.5) / vec2(size) * 2.0 - 1.0) * occlusion.half_extent, 1.0) * (here / max(there, 1e-12));
}

void main() {
    ivec2 pixel = ivec2(gl_GlobalInvocationID.xy), size = imageSize(raw_image);
    if (any(greaterThanEqual(pixel, size))) return;
    float here = nearness(pixel, size);
    if (here <= 0.0) {
        imageStore(raw_image, pixel, vec4(1.0, 0.0, 0.0, 0.0));
        return;
    }
    vec3 center = point(pixel, size, here, here);
    vec3 right = point(pixel + ivec2(1, 0), size, here + slope(pixel, ivec2(1, 0), size, here), here) - center;
    vec3 below = point(pixel + ivec2(0, 1), size, here + slope(pixel, ivec2(0, 1), size, here), here) - center;
    vec3 normal = unit(cross(below, right));

    float turn = float((pixel.x & 3) * 4 + ((pixel.x + pixel.y) & 3)) / 16.0;
    float offset = (float((pixel.y & 3) * 4 + ((pixel.x * 3 + pixel.y) & 3)) + 0.5) / 16.0;
    float radius = occlusion.reach * float(size.y), range = occlusion.reach * 2.0 * occlusion.half_extent.y;
    float hidden = 0.0;
    for (int direction = 0; direction < DIRECTIONS; direction++) {
        float angle = (float(direction) + turn) * 2.0 * PI / float(DIRECTIONS);
        vec2 along = vec2(cos(angle), sin(angle));
        float horizon = 0.0;
        [[unroll]] for (int i = 0; i < STEPS; i++) {
            float share = (float(i) + fract(offset + float(direction) * 0.25)) / float(STEPS);
            ivec2 other = clamp(pixel + ivec2(round(along * (1.0 + share * share * radius))), ivec2(0), size - 1);
            vec3 to = point(other, size, nearness(other, size), here) - center;
            // What stands far in front is not near the surface, and must not give it a halo.
            float fade = saturate(1.25 - 0.5 * length(to) / range);
            horizon = max(horizon, (dot(unit(to), normal) - 0.08) / 0.92 * fade);
        }
        hidden += horizon * (0.45 + 0.55 * horizon);
    }

    vec2 shadow = vec2(0.0);
    if (SUN) {
        ViewRecord view = lighting.picture;
        mat3 axes = mat3(unit(view.across.xyz), unit(view.down.xyz), view.corner.xyz + 0.5 * (view.across + view.down).xyz);
        float depth = occlusion.near / here;
        shadow = penumbra(view.eye.xyz + axes * center * depth, axes * normal, depth * range / radius, vec2(turn, offset));
    }
    imageStore(raw_image, pixel, vec4(pow(max(1.0 - hidden / float(DIRECTIONS), 0.0), STRENGTH), shadow, 0.0));
}
