// The light that a surface sends to the eye, for both back ends.
#include "bsdf.glsl"

// The light map does not say where bounce light comes from. This share of it is taken to come from above, so that a
// normal map still shows.
const float OVERHEAD = 0.7;
// Baked occlusion repeats much of what is traced, so a final picture applies this share of it.
const float BAKED_OCCLUSION = 0.5;

vec3 reflection(vec3 view, vec3 normal, float roughness, Surroundings nearby) {
    vec3 direction = mix(reflect(-view, normal), normal, roughness * roughness * roughness * roughness);
    return ambient_specular(direction, roughness) * nearby.reflected.a + nearby.reflected.rgb;
}

// What comes of the environment, and of the rest of the scene.
vec3 ambient(Point p, Shares shares, Surroundings nearby) {
    vec3 normal = p.normal, diffuse = has(FEATURE_MAP) ? ambient_specular(p.normal, 1.0) : ambient_diffuse(p.normal);
    diffuse = max(diffuse * nearby.diffuse.a + nearby.diffuse.rgb * (1.0 + OVERHEAD * (p.normal.y - p.unmapped.y)), 0.0);
    if (has(FEATURE_ANISOTROPY)) {
        // Brushed metal reflects as if it were made of threads: bend the normal round them, towards the eye.
        vec3 across = cross(p.normal, p.brushing), bent = unit(p.view - across * dot(across, p.view));
        float plain = 1.0 - p.brushed * (1.0 - p.roughness);
        normal = unit(mix(bent, p.normal, plain * plain * plain * plain));
    }
    vec3 below = reflection(p.view, normal, p.roughness, nearby) * shares.reflected
               + diffuse * (shares.body * (1.0 - p.transmission) + shares.reflected * (shares.rebound - 1.0));
    vec3 coat = has(FEATURE_CLEARCOAT) ? reflection(p.view, p.coat_normal, p.coat_roughness, nearby) : vec3(0.0);
    return layered(p, shares, below, diffuse * shares.sheen, coat);
}

// The light that comes through the surface, and the share of it that is left for blending to fill in.
vec4 transmitted(Surface surface, Point p, Shares shares) {
    float thickness = MATERIAL.thickness * texels[SLOT_THICKNESS].g * surface.scale;
    vec3 inward = MATERIAL.thickness > 0.0 ? refract(-p.view, p.normal, 1.0 / MATERIAL.ior) : -p.view;
    vec3 tint = transmittance(p, shares) * exp(-MATERIAL.absorption * (thickness * lighting.unit));
    float roughness = transmitted_roughness(p);
    bool refracts = has(FEATURE_REFRACTS) && has(FEATURE_FINAL);
    vec4 behind = refracts ? behind_glass(surface.position + inward * thickness, roughness) : vec4(0.0);
    // Where no surface lies behind, the background does. Blending can show it only untinted and sharp.
    vec3 open = tint * (1.0 - behind.a);
    float clear = refracts && lighting.shows_environment != 0u ? 0.0 : min(open.r, min(open.g, open.b));
    return vec4(tint * behind.rgb + (open - clear) * ambient_specular(inward, roughness), clear);
}

// Premultiplied radiance, and how much of what lies behind the surface hides.
vec4 shade(Surface surface, vec3 base) {
    Point p = point_of(surface, base);
    Shares shares = shares_of(p);
    Surroundings nearby = IN_THE_OPEN;
    if (has(FEATURE_FINAL)) nearby = surroundings(surface, p.unmapped, int(has(FEATURE_SEE_THROUGH)), has(FEATURE_LIGHTS));
    float baked = MATERIAL.occlusion_strength * (has(FEATURE_FINAL) ? BAKED_OCCLUSION : 1.0);
    vec3 radiance = mix(1.0, texels[SLOT_OCCLUSION].r, baked) * ambient(p, shares, nearby) + emitted(p);

    if (has(FEATURE_SUN)) {
        float seen = has(FEATURE_FINAL) ? nearby.sun : sunlight(surface, p.face);
        radiance += lighting.sun_color.rgb * seen * direct(p, shares, lighting.sun_direction.xyz, SMOOTHEST);
    }
    if (has(FEATURE_LIGHTS)) {
        vec3 position = surface.eye + surface.position;
        // If a uniform alone ends a loop, lavapipe 22 compiles the shader again each time it is bound, and leaks it.
        uint count = surface.depth > 0.0 ? lighting.light_count : 0u;
        for (uint i = 0u; i < count; i++) {
            vec3 toward;
            vec3 irradiance = lamplight(lighting.lights[i], position, toward) * (has(FEATURE_FINAL) ? nearby.lamps[i] : 1.0);
            float smoothest = has(FEATURE_FINAL) ? smoothest_under(lighting.lights[i], position) : SMOOTHEST;
            radiance += irradiance * direct(p, shares, toward, smoothest);
        }
    }

    vec4 through = has(FEATURE_TRANSMISSION) ? transmitted(surface, p, shares) : vec4(0.0);
    // A highlight on clear glass must cover the background, or it could be no brighter than its share of the pixel.
    float alpha = 1.0 - through.a * (1.0 - saturate(largest(radiance) - 0.1));
    // The target is half precision, and one infinity would spoil the meter.
    return vec4(clamp(radiance + through.rgb, 0.0, 6e4), alpha);
}
