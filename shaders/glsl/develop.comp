#version 460
#extension GL_GOOGLE_include_directive : require
#extension GL_EXT_control_flow_attributes : require
// Gives the denoised light its albedo back, and writes what a back end would have drawn.
#include "denoiser.glsl"
#include "canvas.glsl"

// The scene has lines or points, which are drawn afterwards against these depths.
layout(constant_id = 0) const bool WRITES_DEPTHS = false;

// As `Lift::factor` in renderer/src/transport/light_map.rs.
float lift(float level) {
    return max(path.lift_gain / (1.0 + (path.lift_gain - 1.0) * level / path.lift_limit), 1.0);
}

void main() {
    ivec2 pixel = ivec2(gl_GlobalInvocationID.xy);
    if (!is_on_film(pixel)) return;
    vec4 albedo = load(pixel, FILM_ALBEDO), glow = load(pixel, FILM_GLOW), unlit = load(pixel, FILM_UNLIT);
    vec3 sun = load(pixel, scratch(denoiser.step, FILM_SUN)).rgb, rest = load(pixel, scratch(denoiser.step, FILM_REST)).rgb;
    vec3 radiance = (sun + rest * lift(dot(rest, LUMA))) * albedo.rgb + glow.rgb;

    float nearness = load(pixel, FILM_GUIDE).w / max(unlit.a, 1.0), depth = nearness > 0.0 ? min(1.0 / nearness, 6e4) : 0.0;
    imageStore(lit_image, ivec3(pixel, 0), vec4(min(radiance / glow.a, 6e4), saturate(albedo.a / glow.a)));
    imageStore(unlit_image, ivec3(pixel, 0), vec4(unlit.rgb / glow.a, depth));
    if (WRITES_DEPTHS) denoiser.depths.at[pixel.y * imageSize(film).x + pixel.x] = denoiser.near * nearness;
}
