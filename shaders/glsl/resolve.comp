#version 460
#extension GL_GOOGLE_include_directive : require
#extension GL_EXT_control_flow_attributes : require
// Exposes and tone-maps each sample, averages a pixel's samples, adds the background and writes sRGB bytes.
#include "post_process.glsl"
#include "tonemap.glsl"

layout(local_size_x = GROUP_SIDE, local_size_y = GROUP_SIDE) in;
layout(set = 0, binding = 0) uniform LightingBlock { LightingRecord lighting; };
layout(set = 0, binding = 1) uniform samplerCube prefiltered;
layout(set = 0, binding = 6) uniform sampler2D ground_map;

// The built-in backgrounds are display colours, so a window stays blue however far the meter opens for the room.
vec3 background(vec2 pixel, uint view, float gain) {
    if (BACKGROUND == BACKGROUND_COLOR) return post.background.rgb;
    vec2 place = pixel / vec2(post.size);
    vec3 ray = unit(views[view].corner.xyz + place.x * views[view].across.xyz + place.y * views[view].down.xyz);
    if (BACKGROUND == BACKGROUND_STUDIO) {
        vec2 offset = pixel * post.window.xy + post.window.zw - vec2(0.5, 0.42);
        vec3 sweep = post.background.rgb * mix(vec3(1.0), vec3(0.66, 0.675, 0.71), saturate(dot(offset, offset) * 1.7));
        vec3 eye = views[view].eye.xyz - lighting.ground.xyz;
        if (lighting.ground.w == 0.0 || eye.y <= 0.0 || ray.y > -1e-4) return sweep;
        vec2 spot = (eye.xz - ray.xz * (eye.y / ray.y)) / lighting.ground.w;
        return sweep * (1.0 - 0.92 * textureLod(ground_map, spot * 0.5 + 0.5, 0.0).r);
    }
    if (BACKGROUND == BACKGROUND_MAP) return tonemap(textureLod(prefiltered, ray, 0.0).rgb * gain);
    vec3 away = ray.y > 0.0 ? vec3(0.10, 0.29, 0.74) : vec3(0.27, 0.38, 0.54);
    float height = abs(ray.y);
    return mix(vec3(0.74, 0.82, 0.90), away, 1.25 * height / (height + 0.25));
}

void main() {
    uvec2 pixel = gl_GlobalInvocationID.xy;
    uint view = gl_WorkGroupID.z;
    if (any(greaterThanEqual(pixel, post.size))) return;

    float gain = exp2(statistics[view].exposure);
    vec4 color = vec4(0.0);
    [[unroll]] for (int i = 0; i < SUPERSAMPLE * SUPERSAMPLE; i++) {
        ivec3 at = ivec3(ivec2(pixel) * SUPERSAMPLE + ivec2(i % SUPERSAMPLE, i / SUPERSAMPLE), view);
        vec4 lit = imageLoad(lit_image, at);
        vec3 shown = tonemap(lit.rgb * (gain / max(lit.a, 1e-4))) * lit.a + imageLoad(unlit_image, at).rgb;
        color += vec4(clamp(shown, 0.0, lit.a), lit.a);
    }
    color /= float(SUPERSAMPLE * SUPERSAMPLE);

    float dither = 0.0;
    if (BACKGROUND == BACKGROUND_TRANSPARENT) {
        color.rgb /= max(color.a, 1e-4);
    } else {
        // Slow gradients would show bands. A 2x2 ordered pattern hides them and, unlike noise, still compresses.
        bool gradient = SUPERSAMPLE > 1 && BACKGROUND != BACKGROUND_COLOR;
        float threshold = float(((pixel.x ^ pixel.y) & 1u) * 2u + (pixel.y & 1u)) * 0.25 - 0.375;
        dither = gradient ? threshold * (1.0 - color.a) / 255.0 : 0.0;
        color = vec4(color.rgb + background(vec2(pixel) + 0.5, view, gain) * (1.0 - color.a), 1.0);
    }
    pixels[pixel_index(pixel, view)] = packUnorm4x8(vec4(encode_srgb(color.rgb) + dither, color.a));
}
