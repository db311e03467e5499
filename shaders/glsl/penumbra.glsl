// Soft shadows that widen with the distance to what casts them (Fernando, "Percentage-closer soft shadows", 2005).

const int BLOCKER_TAPS = 8;
const int SHADOW_TAPS = 10;
// The widest blur, as a share of the shadow map.
const float REACH = 0.04;

// Tap `i` of `count` on a disc. The pixels of a 4x4 block each take other places, which the blur then averages.
vec2 spiral(int i, int count, vec2 jitter) {
    float angle = float(i) * 2.399963 + jitter.x * 2.0 * PI;
    return vec2(cos(angle), sin(angle)) * sqrt((float(i) + jitter.y) / float(count));
}

// The share of the sun that a point sees, times a weight, and that weight: zero where the shadow's edge is sharper than
// this map could hold. `pixel` is the map's pixel there, in render units.
vec2 penumbra(vec3 position, vec3 normal, float pixel, vec2 jitter) {
    vec3 sun = lighting.sun_direction.xyz;
    float spread = lighting.sun_direction.w, facing = dot(normal, sun);
    if (facing < 0.05) return vec2(0.0);
    // The fine cascade serves where it holds the point, and is wide enough for the blur.
    bool fine = REACH * lighting.texels.x > 0.25 * spread * lighting.texels.z;
    uint cascade = fine && all(lessThan(abs(shadow_place(0u, position, normal, 0.0).xy - 0.5), vec2(0.48))) ? 0u : 1u;
    float texel = lighting.texels[cascade], deep = 1.0 / length(lighting.shadow_rows[cascade * 3u + 2u].xyz);
    vec3 x = unit(lighting.shadow_rows[cascade * 3u].xyz), y = cross(sun, x);
    // Taps follow the surface's plane and rise a little from it, so that it does not shadow itself.
    mat3 along = mat3(x - sun * (dot(normal, x) / facing), y - sun * (dot(normal, y) / facing), normal * 0.2);
    position += normal * (2.5 * texel + pixel);

    float widest = min(spread * 0.7, REACH * texel / lighting.texels.z);
    vec2 blockers = vec2(0.0);
    for (int i = 0; i < BLOCKER_TAPS; i++) {
        vec2 offset = spiral(i, BLOCKER_TAPS, jitter);
        offset *= length(offset) * widest;
        vec3 place = shadow_place(cascade, position + along * vec3(offset, length(offset)), normal, 0.0);
        ivec2 at = ivec2(clamp(place.xy, 0.0, 0.9999) / lighting.texels.z);
        float radius = (texelFetch(shadow_depths, ivec3(at, cascade), 0).r - max(place.z, 0.0)) * deep * spread;
        if (radius * 1.5 > length(offset)) blockers += vec2(radius, 1.0);
    }
    float radius = min(blockers.x / max(blockers.y, 1.0), widest), seen = 0.0;
    for (int i = 0; i < SHADOW_TAPS; i++) {
        vec2 offset = spiral(i, SHADOW_TAPS, jitter) * radius;
        vec3 place = shadow_place(cascade, position + along * vec3(offset, length(offset)), normal, 0.0);
        seen += shadow_tap(place, float(cascade), vec2(0.0));
    }
    return vec2(seen / float(SHADOW_TAPS), 1.0) * smoothstep(1.0, 2.5, radius / max(texel, pixel));
}
