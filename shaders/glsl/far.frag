#version 460
#extension GL_GOOGLE_include_directive : require
// Shows a panorama from an eye that is off its centre, as unlit colour with depth, for the pass to draw over.
//
// Lengths are in radii of the panorama. The point at depth 1 / s along a ray lies in the direction ray + s * eye from
// the centre. So the ray is a short line across the panorama, which is walked from near to far until it meets a
// surface.
#include "far.glsl"

layout(constant_id = 0) const bool HAS_DEPTH = true;

layout(set = 0, binding = 0) uniform sampler2DArray tiles;  // sRGB colour, and nearness: zero for nothing
// For each small square of each face: its tile's layer, tiles along the face or zero, and the greatest nearness about
// it.
layout(set = 0, binding = 1) uniform sampler2DArray pages;

layout(location = 0) in vec3 ray;
layout(location = 0) out vec4 lit;
layout(location = 1) out vec4 unlit;

// Pixels from one step to the next, and the most steps. Anything thinner may be stepped over.
const float STRIDE = 3.0, MAX_STEPS = 20.0;
const float QUANTUM = 1.0 / 255.0;

float reach(vec3 v) {
    return max(abs(v.x), max(abs(v.y), abs(v.z)));
}

// The page in a direction, and the place on its face.
vec3 page_toward(vec3 d, out vec2 place) {
    float major = reach(d);
    vec3 found = major == abs(d.x) ? vec3(sign(d.x) * d.z, -d.y, d.x < 0.0 ? 1.0 : 0.0)
               : major == abs(d.y) ? vec3(-sign(d.y) * d.x, d.z, d.y < 0.0 ? 3.0 : 2.0)
                                   : vec3(-sign(d.z) * d.x, -d.y, d.z < 0.0 ? 5.0 : 4.0);
    place = clamp(found.xy * (0.5 / major) + 0.5, 0.0, 0.999999);
    return texelFetch(pages, ivec3(place * float(FAR_PAGES), found.z), 0).xyz;
}

// The texel and layer for a direction, and whether there is a tile. A tile's outer texels lie on its edges.
vec4 locate(vec3 d) {
    vec2 place;
    vec3 page = page_toward(d, place);
    return vec4(fract(place * page.y) * float(FAR_TILE - 1u) + 0.5, page.x, min(page.y, 1.0));
}

float nearness(vec4 at) {
    return texelFetch(tiles, ivec3(at.xyz), 0).a * at.w;
}

// The s at which the ray meets a surface, and the s at which to look up its colour.
vec2 march(vec3 eye, float start) {
    // The walk starts at the nearest surface that is anywhere along it.
    vec2 place;
    float peak = max(page_toward(ray + 0.25 * start * eye, place).z, page_toward(ray + 0.75 * start * eye, place).z);
    start = min(start, 1.05 * peak * max(reach(ray), reach(ray + start * eye)));
    float pixels = length(cross(eye, ray)) * start * far.focal / length(ray + start * eye);
    float steps = clamp(ceil(pixels / STRIDE), 1.0, MAX_STEPS), step = start / steps;
    float s = start, gap = 0.0, gap_before = -1.0, open = start;
    bool meets = false;
    for (float left = start > 0.0 ? steps : -1.0; left >= 0.0; left--) {
        s = step * left;
        vec3 point = ray + s * eye;
        // In units of s, so that a surface which faces the centre is met exactly at s + gap.
        float surface = nearness(locate(point)) * reach(point);
        gap = surface - s;
        bool is_behind = surface > 0.0 && gap >= 0.0;
        // A ray that is suddenly far behind a surface has passed its outline, and goes on.
        meets = is_behind && gap < 1.2 * step + (gap_before < 0.0 ? 0.15 * surface : 0.0) + QUANTUM;
        if (meets) break;
        gap_before = gap;
        if (!is_behind) open = s;
    }
    // What the centre cannot see gets the colour and the depth of the background beside it.
    if (meets) open = s + (gap_before < 0.0 && gap_before > -2.0 * step ? step * gap / (gap - gap_before) : gap);
    vec3 point = ray + open * eye;
    float surface = nearness(locate(point)) * reach(point);
    return meets && surface == 0.0 ? vec2(s + gap, s) : vec2(surface, open);
}

void main() {
    vec3 eye = far.view.eye.xyz, walls = (sign(ray) - eye) / ray;
    walls = mix(walls, vec3(1e9), equal(ray, vec3(0.0)));
    float start = 1.0 / max(min(walls.x, min(walls.y, walls.z)), 0.1);
    vec2 found = HAS_DEPTH ? march(eye, start) : vec2(start, 0.0);
    vec3 point = ray + found.y * eye;
    vec4 at = locate(point);
    float shows = found.x > 0.0 ? at.w : 0.0;
    vec3 color = textureLod(tiles, vec3(at.xy / float(FAR_TILE), at.z), 0.0).rgb;
    color = mix(pow((color + 0.055) / 1.055, vec3(2.4)), color / 12.92, lessThanEqual(color, vec3(0.04045)));

    // The server has left out what lies just behind the pass's surfaces, so the panorama may win every close contest.
    float depth = far.radius / (found.x + (HAS_DEPTH ? float(FAR_BIAS) * QUANTUM * reach(point) : 0.0) + 1e-9);
    lit = vec4(0.0, 0.0, 0.0, shows);
    unlit = vec4(color, min(depth, 6e4)) * shows;
    gl_FragDepth = min(far.near / depth, 1.0) * shows;
}
