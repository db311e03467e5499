// The light that reaches a point: environment, sun, shadow and ambient occlusion. Descriptor set 0.

layout(set = 0, binding = 0) uniform LightingBlock { LightingRecord lighting; };
layout(set = 0, binding = 1) uniform samplerCube prefiltered;
layout(set = 0, binding = 2) uniform sampler2D reflectance_table;
layout(set = 0, binding = 3) uniform sampler2DArrayShadow shadow_map;
layout(set = 0, binding = 4) uniform sampler2D occlusion_map;  // visibility, depth

vec3 ambient_diffuse(vec3 n) {
    vec4 sum = lighting.irradiance[0] + lighting.irradiance[1] * n.y + lighting.irradiance[2] * n.z
             + lighting.irradiance[3] * n.x + lighting.irradiance[4] * (n.x * n.y) + lighting.irradiance[5] * (n.y * n.z)
             + lighting.irradiance[6] * (3.0 * n.z * n.z - 1.0) + lighting.irradiance[7] * (n.x * n.z)
             + lighting.irradiance[8] * (n.x * n.x - n.y * n.y);
    return max(sum.rgb, 0.0);
}

vec3 ambient_specular(vec3 direction, float roughness) {
    return textureLod(prefiltered, direction, roughness * float(ROUGHNESS_LEVELS - 1u)).rgb;
}

// The point is lifted off its face by `texels`, so that the filter's taps do not find the face itself.
vec3 shadow_place(uint cascade, vec3 position, vec3 lift, float texels) {
    vec4 lifted = vec4(position + lift * (texels * lighting.texels[cascade]), 1.0);
    uint row = cascade * 3u;
    return vec3(dot(lighting.shadow_rows[row], lifted), dot(lighting.shadow_rows[row + 1u], lifted),
                dot(lighting.shadow_rows[row + 2u], lifted));
}

float shadow_tap(vec3 place, float cascade, vec2 offset) {
    vec4 at = vec4(place.xy + offset * lighting.texels.z, cascade, max(place.z, 0.0));
    return textureGrad(shadow_map, at, vec2(0.0), vec2(0.0));
}

// The share of the sun that a point sees. The map's border is lit.
float sunlight(Surface surface, vec3 face, bool final) {
    vec3 position = surface.eye + surface.position;
    float facing = dot(face, lighting.sun_direction.xyz);
    vec3 lift = face * (facing < 0.0 ? -1.0 : 1.0) * (0.3 + sqrt(saturate(1.0 - facing * facing)));
    if (!final) {
        // A tile's level of detail may lie up to a pixel inside the surface that the map holds.
        position += unit(lift) * min(length(surface.dpdx), length(surface.dpdy));
        return shadow_tap(shadow_place(0u, position, lift, 1.3), 0.0, vec2(0.0));
    }

    vec3 fine = shadow_place(0u, position, lift, 2.6);
    bool inside = all(lessThan(abs(fine.xy - 0.5), vec2(0.5 - 4.0 * lighting.texels.z)));
    vec3 place = inside ? fine : shadow_place(1u, position, lift, 2.6);
    float sum = 0.0;
    [[unroll]] for (int i = 0; i < 9; i++) sum += shadow_tap(place, inside ? 0.0 : 1.0, vec2(i % 3 - 1, i / 3 - 1));
    return sum / 9.0;
}

// The occlusion map is coarser than the picture. Of its four nearest texels, those at this surface's depth count.
float ambient_visibility(Surface surface) {
    vec2 size = vec2(textureSize(occlusion_map, 0));
    vec2 texel = (surface.pixel * lighting.window.xy + lighting.window.zw) * size - 0.5;
    vec2 f = fract(texel), corner = (floor(texel) + 1.0) / size;
    vec4 gap = abs(textureGather(occlusion_map, corner, 1) / surface.depth - 1.0) * 40.0;
    vec4 weights = (vec4((1.0 - f.x) * f.y, f.x * f.y, f.x * (1.0 - f.y), (1.0 - f.x) * (1.0 - f.y)) + 0.01)
                 / (1.0 + gap * gap * gap * gap);
    return (dot(weights, textureGather(occlusion_map, corner, 0)) + 1e-4) / (dot(weights, vec4(1.0)) + 1e-4);
}
