// The light that reaches a point: environment, sun, lamps, shadow and occlusion. Descriptor set 0.

layout(set = 0, binding = 0) uniform LightingBlock { LightingRecord lighting; };
layout(set = 0, binding = 1) uniform samplerCube prefiltered;
layout(set = 0, binding = 2) uniform sampler2D reflectance_table;
layout(set = 0, binding = 3) uniform sampler2DArrayShadow shadow_map;
layout(set = 0, binding = 4) uniform sampler2D occlusion_map;  // ambient visibility, the two results of penumbra(), depth
layout(set = 0, binding = 5) uniform sampler2D behind_map;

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

// The irradiance from a punctual light on a surface that faces it, and the direction towards it.
vec3 lamplight(LightRecord light, vec3 position, out vec3 toward) {
    toward = light.position;
    if (light.inverse_range < 0.0) return light.color;
    vec3 offset = light.position - position;
    float squared = max(dot(offset, offset), 1e-12), reach = squared * light.inverse_range * light.inverse_range;
    toward = offset * inversesqrt(squared);
    float cone = saturate(dot(light.direction, -toward) * light.cone_slope + light.cone_offset);
    return light.color * (saturate(1.0 - reach * reach) * cone * cone / squared);
}

// The occlusion map at a surface. The map is coarser than the picture: of its four nearest texels, those at this
// surface's depth count.
vec3 surroundings(Surface surface) {
    ivec2 size = textureSize(occlusion_map, 0);
    vec2 texel = (surface.pixel * lighting.window.xy + lighting.window.zw) * vec2(size) - 0.5;
    vec4 sum = vec4(1e-4, 0.0, 0.0, 1e-4);
    [[unroll]] for (int i = 0; i < 4; i++) {
        vec2 corner = floor(texel) + vec2(i & 1, i >> 1), share = 1.0 - abs(texel - corner);
        vec4 found = texelFetch(occlusion_map, clamp(ivec2(corner), ivec2(0), size - 1), 0);
        float gap = min(abs(found.a / surface.depth - 1.0) * 40.0, 1e4);
        sum += vec4(found.rgb, 1.0) * ((share.x * share.y + 0.01) / (1.0 + gap * gap * gap * gap));
    }
    return sum.rgb / sum.a;
}

// Premultiplied radiance and coverage of what the picture shows, without its glass, at a point relative to the eye.
vec4 behind_glass(vec3 point, float roughness) {
    vec3 across = lighting.picture.across.xyz, down = lighting.picture.down.xyz;
    point /= max(dot(point, lighting.picture.corner.xyz + 0.5 * (across + down)), 1e-6);
    vec2 uv = 0.5 + vec2(dot(point, across) / dot(across, across), dot(point, down) / dot(down, down));
    vec2 size = vec2(textureSize(behind_map, 0));
    float blur = 0.25 * size.y * roughness * roughness * roughness;
    // One tap of a coarse level would show its squares.
    vec4 sum = vec4(0.0);
    [[unroll]] for (int i = 0; i < 6; i++) {
        vec2 offset = vec2(cos(float(i) * PI / 3.0 + 0.3), sin(float(i) * PI / 3.0 + 0.3)) * (0.7 * blur) / size;
        sum += textureLod(behind_map, uv + offset, log2(1.0 + blur));
    }
    return sum / 6.0;
}
