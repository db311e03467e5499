#version 460
#extension GL_GOOGLE_include_directive : require
#extension GL_EXT_control_flow_attributes : require
// One step of an à-trous filter that stops at edges of depth and normal, and at differences in light that noise does
// not explain (after Schied and others, "Spatiotemporal variance-guided filtering", 2017).
#include "denoiser.glsl"

// A neighbour's weight falls to 1/e at this many variances of difference: for the sun, and for the rest of the light.
const vec2 TOLERANCE = vec2(2.0, 9.0);
// The same for the distance between the two normals, and for the relative distance from the pixel's plane.
const float NORMAL_TOLERANCE = 0.2;
const float PLANE_TOLERANCE = 0.015;
const float KERNEL[3] = float[](1.0, 0.667, 0.25);

// The inverse of the depth, which changes linearly across a flat surface.
float nearness_at(ivec2 pixel) {
    pixel = clamp(pixel, ivec2(0), imageSize(film).xy - 1);
    return load(pixel, FILM_GUIDE).w / max(load(pixel, FILM_UNLIT).a, 1.0);
}

// The change in nearness to the next pixel, on the side where the surface carries on.
float slope(ivec2 pixel, ivec2 step, float here) {
    float ahead = nearness_at(pixel + step) - here, behind = here - nearness_at(pixel - step);
    return abs(ahead) < abs(behind) ? ahead : behind;
}

void main() {
    ivec2 pixel = ivec2(gl_GlobalInvocationID.xy);
    if (!is_on_film(pixel)) return;
    vec3 normal = unit(load(pixel, FILM_GUIDE).xyz);
    float nearness = nearness_at(pixel);
    vec2 slopes = vec2(slope(pixel, ivec2(1, 0), nearness), slope(pixel, ivec2(0, 1), nearness));
    vec4 own[2] = vec4[](load(pixel, scratch(denoiser.step, FILM_SUN)), load(pixel, scratch(denoiser.step, FILM_REST)));

    vec4 sums[2] = own;
    vec2 weights = vec2(1.0);
    for (int tap = 0; tap < 25 && nearness > 0.0; tap++) {
        ivec2 cell = ivec2(tap % 5, tap / 5) - 2, offset = cell << denoiser.step, other = pixel + offset;
        if (tap == 12 || !is_on_film(other)) continue;
        float along = dot(slopes, vec2(offset));
        float off_plane = (nearness_at(other) - nearness - along) / (PLANE_TOLERANCE * nearness + 0.25 * abs(along));
        vec3 turn = (unit(load(other, FILM_GUIDE).xyz) - normal) / NORMAL_TOLERANCE;
        float shape = KERNEL[abs(cell.x)] * KERNEL[abs(cell.y)] * exp(-off_plane * off_plane - dot(turn, turn));

        [[unroll]] for (uint layer = FILM_SUN; layer <= FILM_REST; layer++) {
            vec4 light = load(other, scratch(denoiser.step, layer));
            // Both variances count, so that a rare bright path is spread out, and not thrown away.
            float difference = dot(light.rgb - own[layer].rgb, LUMA);
            float weight = shape * exp(-difference * difference / (TOLERANCE[layer] * (light.a + own[layer].a) + 1e-20));
            sums[layer] += light * vec4(vec3(weight), weight * weight);
            weights[layer] += weight;
        }
    }
    [[unroll]] for (uint layer = FILM_SUN; layer <= FILM_REST; layer++) {
        store(pixel, scratch(denoiser.step + 1u, layer), sums[layer] / vec4(vec3(weights[layer]), weights[layer] * weights[layer]));
    }
}
