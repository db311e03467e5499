// The light that reaches a point: environment, sun and lamps, and what was traced of them. Descriptor set 0.

layout(set = 0, binding = 0) uniform LightingBlock { LightingRecord lighting; };
layout(set = 0, binding = 1) uniform samplerCube prefiltered;
layout(set = 0, binding = 2) uniform sampler2D reflectance_table;
layout(set = 0, binding = 3) uniform sampler2DArrayShadow shadow_map;
layout(set = 0, binding = 4) uniform sampler2DArray light_map;  // renderer/src/transport/light_map.rs has the layout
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

// The share of the sun that a point of a tile sees. The map's border is lit.
float sunlight(Surface surface, vec3 face) {
    float facing = dot(face, lighting.sun_direction.xyz);
    vec3 lift = face * (facing < 0.0 ? -1.0 : 1.0) * (0.3 + sqrt(saturate(1.0 - facing * facing)));
    // A tile's level of detail may lie up to a pixel inside the surface that the map holds.
    vec3 position = surface.eye + surface.position + unit(lift) * min(length(surface.dpdx), length(surface.dpdy));
    // The point is lifted off its face, so that the filter does not find the face itself.
    vec4 lifted = vec4(position + lift * (1.3 * lighting.shadow_texel), 1.0);
    vec3 place = lifted * mat3x4(lighting.shadow_rows[0], lighting.shadow_rows[1], lighting.shadow_rows[2]);
    return textureGrad(shadow_map, vec4(place.xy, 0.0, max(place.z, 0.0)), vec2(0.0), vec2(0.0));
}

// The irradiance from a punctual light on a surface that faces it, and the direction towards it.
vec3 lamplight(LightRecord light, vec3 position, out vec3 toward) {
    toward = light.position;
    if (light.inverse_range < 0.0) return light.color;
    vec3 offset = light.position - position;
    float squared = max(dot(offset, offset), 1e-12), reach = squared * light.inverse_range * light.inverse_range;
    toward = offset * inversesqrt(squared);
    float cone = saturate(dot(light.direction, -toward) * light.cone_slope + light.cone_offset);
    return light.color * (saturate(1.0 - reach * reach) * cone * cone / max(squared, light.radius * light.radius));
}

// A light has a size, so its highlight has one even on a mirror.
const float SMOOTHEST = 0.1;

// The roughness that gives a highlight the size of a lamp.
float smoothest_under(LightRecord light, vec3 position) {
    return clamp(sqrt(0.5 * light.radius / max(distance(light.position, position), 1e-12)), SMOOTHEST, 1.0);
}

// What the rest of the scene does to the light at a point.
struct Surroundings {
    vec4 diffuse;    // light that has bounced or comes from lesser lamps, and the share of the environment's
    vec4 reflected;  // the same in the direction of reflection
    vec3 lamps;      // the share of each key lamp
    float sun;
};

const Surroundings IN_THE_OPEN = Surroundings(vec4(0.0, 0.0, 0.0, 1.0), vec4(0.0, 0.0, 0.0, 1.0), vec3(1.0), 1.0);

// The light map at a surface. A texel may show another surface than this sample does: of the four nearest, those with
// this depth and `normal` count.
Surroundings surroundings(Surface surface, vec3 normal, int layer, bool has_lamps) {
    const int PLANES = 4;
    // A texel counts half at a relative difference in depth of one over the first, or in normal of one over the second.
    const float DEPTH_SHARPNESS = 50.0, NORMAL_SHARPNESS = 4.0;
    ivec2 size = textureSize(light_map, 0).xy / ivec2(PLANES, 1);
    vec2 texel = (surface.pixel * lighting.window.xy + lighting.window.zw) * vec2(size) - 0.5;
    vec2 facing = vec2(dot(normal, unit(lighting.picture.across.xyz)), dot(normal, unit(lighting.picture.down.xyz)));

    vec2 sun = vec2(0.0);
    ivec3 best = ivec3(0, 0, layer);
    float best_weight = 0.0;
    [[unroll]] for (int i = 0; i < 4; i++) {
        vec2 corner = floor(texel) + vec2(i & 1, i >> 1), share = 1.0 - abs(texel - corner);
        ivec3 at = ivec3(clamp(ivec2(corner), ivec2(0), size - 1) * ivec2(PLANES, 1), layer);
        vec4 guide = texelFetch(light_map, at, 0);
        vec3 gap = vec3((guide.xy - facing) * NORMAL_SHARPNESS, min(abs(guide.z / surface.depth - 1.0), 2.0) * DEPTH_SHARPNESS);
        float weight = (share.x * share.y + 0.01) / (1.0 + dot(gap, gap) * dot(gap, gap));
        sun += vec2(guide.w, 1.0) * weight;
        best = weight > best_weight ? at : best;
        best_weight = max(weight, best_weight);
    }
    return Surroundings(texelFetch(light_map, best + ivec3(1, 0, 0), 0), texelFetch(light_map, best + ivec3(2, 0, 0), 0),
                        has_lamps ? texelFetch(light_map, best + ivec3(3, 0, 0), 0).rgb : vec3(0.0), sun.x / sun.y);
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
