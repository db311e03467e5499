#version 460
#extension GL_GOOGLE_include_directive : require
#extension GL_EXT_control_flow_attributes : require
// Exposes and tone-maps each sample, averages a pixel's samples, adds the background and writes sRGB bytes.
#include "post_process.glsl"
#include "tonemap.glsl"
#include "background.glsl"

layout(local_size_x = GROUP_SIDE, local_size_y = GROUP_SIDE) in;
layout(set = 0, binding = 7) uniform sampler2D bloom_map;

// The most of a surface that haze hides.
const float MAX_HAZE = 0.6;
// A contact shadow stays under half opaque, so that alpha at a half is still the model's outline.
const float MAX_SHADOW_ALPHA = 0.48;

// A sample's premultiplied display colour.
vec3 shown(vec4 lit, vec4 unlit, float gain) {
    vec3 color = tonemap(lit.rgb * (gain / max(lit.a, 1e-4)));
    // Baked light has its own haze.
    if (IS_PICTURE && BACKGROUND == BACKGROUND_SKY && largest(unlit.rgb) == 0.0 && largest(lit.rgb) > 0.0) {
        float thickness = max(abs(unlit.a) - lighting.sky.haze_start, 0.0) * lighting.sky.haze_density;
        // In linear light, the thinnest haze would turn black to grey.
        color = mix(sqrt(color), sqrt(lighting.sky.horizon), MAX_HAZE * (1.0 - exp(-thickness)));
        color *= color;
    }
    return clamp(color * lit.a + unlit.rgb, 0.0, lit.a);
}

// A layer of splats over a premultiplied colour. They blend in sRGB.
vec4 over(uint layer[2], vec4 under) {
    vec4 splats = unpack_layer(layer);
    if (!HAS_SPLATS || splats.a == 0.0) return under;
    vec4 both = splats + vec4(encode_srgb(under.rgb / max(under.a, 1e-4)), 1.0) * under.a * (1.0 - splats.a);
    return vec4(decode_srgb(min(both.rgb / both.a, 1.0)), 1.0) * both.a;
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
        // On lavapipe, loads are most of the work. Haze needs the depth that is in this one.
        vec4 unlit = HAS_UNLIT || BACKGROUND == BACKGROUND_SKY ? imageLoad(unlit_image, at) : vec4(0.0);
        color += vec4(shown(lit, unlit, gain), lit.a);
    }
    color /= float(SUPERSAMPLE * SUPERSAMPLE);

    vec2 in_view = (vec2(pixel) + 0.5) / vec2(post.size), place = (vec2(pixel) + 0.5) * post.window.xy + post.window.zw;
    vec3 eye = views[view].eye.xyz;
    vec3 ray = unit(views[view].corner.xyz + in_view.x * views[view].across.xyz + in_view.y * views[view].down.xyz);
    float dither = 0.0;
    vec4 backdrop = vec4(0.0, 0.0, 0.0, 1.0);
    if (BACKGROUND == BACKGROUND_TRANSPARENT) {
        // Viewers blend sRGB values, so this alpha darkens as the shadow would in linear light.
        backdrop.a = min(1.0 - encode_srgb(vec3(1.0 - contact_shadow(eye, ray, place))).r, MAX_SHADOW_ALPHA);
    } else if (color.a < 1.0) {
        // Slow gradients would show bands. A 2x2 ordered pattern hides them and, unlike noise, still compresses.
        bool gradient = IS_PICTURE && BACKGROUND != BACKGROUND_COLOR;
        float threshold = float(((pixel.x ^ pixel.y) & 1u) * 2u + (pixel.y & 1u)) * 0.25 - 0.375;
        dither = gradient ? threshold * (1.0 - color.a) / 255.0 : 0.0;
        backdrop.rgb = background(eye, ray, place, gain);
    }
    SplatPixel splats = splats_at(pixel, view);
    color = over(splats.front, color + over(splats.behind, backdrop) * (1.0 - color.a));
    if (BACKGROUND == BACKGROUND_TRANSPARENT) color.rgb /= max(color.a, 1e-4);
    if (IS_PICTURE) color.rgb += (1.0 - color.rgb) * textureLod(bloom_map, place, 0.0).rgb;
    pixels[pixel_index(pixel, view)] = packUnorm4x8(vec4(encode_srgb(color.rgb) + dither, color.a));
}
