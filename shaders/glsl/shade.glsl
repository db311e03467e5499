// The light that a surface sends to the eye, for both back ends.
#include "material.glsl"

// How a point shares out even light, which also gives the weights for a single light.
struct Shares {
    vec3 reflected;  // after one bounce on the microfacets
    vec3 rebound;    // the gain from later bounces
    vec3 body;       // what enters and comes out again, on either side
    float sheen;
};

// The split sum (Karis 2013), with the energy of later bounces put back (Fdez-Agüera 2019).
Shares shares_of(Point p) {
    vec2 table = textureLod(reflectance_table, vec2(p.n_v, p.roughness), 0.0).xy;
    float lost = 1.0 - table.x - table.y;
    vec3 reflected = mix(p.f0 * table.x + p.f90 * table.y, p.film * (1.0 - lost), p.filmed);
    vec3 rebound = 1.0 / (1.0 - (p.f0 + (p.f90 - p.f0) / 21.0) * lost);
    float surface = (p.body_f0 * table.x + p.body_f90 * table.y) / (1.0 - (p.body_f0 + (p.body_f90 - p.body_f0) / 21.0) * lost);
    vec3 body = p.albedo * (1.0 - mix(surface, largest(p.film), p.filmed));
    float sheen = has(FEATURE_SHEEN) ? textureLod(reflectance_table, vec2(p.n_v, p.sheen_roughness), 0.0).z : 0.0;
    return Shares(reflected, rebound, body, sheen);
}

// Puts the sheen and the clear coat over `below`. `sheen` and `coat` are the light that each would reflect if white.
vec3 layered(Point p, Shares shares, vec3 below, vec3 sheen, vec3 coat) {
    if (has(FEATURE_SHEEN)) below = below * (1.0 - largest(p.sheen) * shares.sheen) + p.sheen * sheen;
    if (!has(FEATURE_CLEARCOAT)) return below;
    return mix(below, coat, p.coat * mix(0.04, 1.0, fifth(1.0 - saturate(dot(p.coat_normal, p.view)))));
}

// What comes of unit irradiance from the direction `light`.
vec3 direct(Point p, Shares shares, vec3 light) {
    // A light has a size, so its highlight has one even on a mirror.
    const float SMOOTHEST = 0.1;
    vec3 halfway = unit(light + p.view);
    float n_l = saturate(dot(p.normal, light)), n_h = saturate(dot(p.normal, halfway));
    float roughness = max(p.roughness, SMOOTHEST), lobe = specular_lobe(n_l, p.n_v, n_h, roughness);
    if (has(FEATURE_ANISOTROPY) && p.brushed > 0.0 && n_l > 0.0) {
        mat3 frame = mat3(p.brushing, cross(p.normal, p.brushing), p.normal);
        vec2 alpha = vec2(mix(roughness * roughness, 1.0, p.brushed * p.brushed), roughness * roughness);
        lobe = brushed_lobe(light * frame, vec3((p.view * frame).xy, p.n_v), halfway * frame, alpha);
    }
    vec3 fresnel = mix(mix(p.f0, vec3(p.f90), fifth(1.0 - saturate(dot(p.view, halfway)))), p.film, p.filmed);
    vec3 below = (shares.body * ((1.0 - p.transmission) / PI) + fresnel * lobe * shares.rebound) * n_l;

    float sheen = has(FEATURE_SHEEN) ? sheen_lobe(n_l, p.n_v, n_h, p.sheen_roughness) * n_l : 0.0, coat = 0.0;
    if (has(FEATURE_CLEARCOAT)) {
        vec3 cosines = clamp(p.coat_normal * mat3(light, p.view, halfway), 1e-4, 1.0);
        coat = specular_lobe(cosines.x, cosines.y, cosines.z, max(p.coat_roughness, SMOOTHEST)) * cosines.x;
    }
    return layered(p, shares, below, vec3(sheen), vec3(coat));
}

vec3 reflection(vec3 view, vec3 normal, float roughness) {
    return ambient_specular(mix(reflect(-view, normal), normal, roughness * roughness * roughness * roughness), roughness);
}

// What comes of the environment.
vec3 ambient(Point p, Shares shares) {
    vec3 normal = p.normal, diffuse = has(FEATURE_MAP) ? ambient_specular(p.normal, 1.0) : ambient_diffuse(p.normal);
    if (has(FEATURE_ANISOTROPY)) {
        // Brushed metal reflects as if it were made of threads: bend the normal round them, towards the eye.
        vec3 across = cross(p.normal, p.brushing), bent = unit(p.view - across * dot(across, p.view));
        float plain = 1.0 - p.brushed * (1.0 - p.roughness);
        normal = unit(mix(bent, p.normal, plain * plain * plain * plain));
    }
    vec3 below = reflection(p.view, normal, p.roughness) * shares.reflected
               + diffuse * (shares.body * (1.0 - p.transmission) + shares.reflected * (shares.rebound - 1.0));
    vec3 coat = has(FEATURE_CLEARCOAT) ? reflection(p.view, p.coat_normal, p.coat_roughness) : vec3(0.0);
    return layered(p, shares, below, diffuse * shares.sheen, coat);
}

// The light that comes through the surface, and the share of it that is left for blending to fill in.
vec4 transmitted(Surface surface, Point p, Shares shares) {
    float thickness = MATERIAL.thickness * texels[SLOT_THICKNESS].g * surface.scale;
    vec3 inward = MATERIAL.thickness > 0.0 ? refract(-p.view, p.normal, 1.0 / MATERIAL.ior) : -p.view;
    vec3 tint = shares.body * p.transmission * exp(-MATERIAL.absorption * (thickness * lighting.unit));
    tint = layered(p, Shares(vec3(0.0), vec3(0.0), vec3(0.0), shares.sheen), tint, vec3(0.0), vec3(0.0));
    // A surface that bends no light blurs none either.
    float roughness = p.roughness * saturate(MATERIAL.ior * 2.0 - 2.0);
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
    vec3 open = vec3(mix(1.0, texels[SLOT_OCCLUSION].r, MATERIAL.occlusion_strength));
    vec3 nearby = has(FEATURE_FINAL) ? surroundings(surface) : vec3(1.0, 0.0, 0.0);
    // Light bounces between bright occluders, so their corners keep their colour (a geometric series).
    if (has(FEATURE_FINAL)) open = min(open, nearby.x / (1.0 - 0.7 * min(p.albedo + p.f0, 1.0) * (1.0 - nearby.x)));
    vec3 radiance = open * ambient(p, shares);

    if (has(FEATURE_SUN)) {
        float seen = sunlight(surface, p.face, has(FEATURE_FINAL)) * (1.0 - nearby.z) + nearby.y;
        radiance += lighting.sun_color.rgb * seen * direct(p, shares, lighting.sun_direction.xyz);
    }
    if (has(FEATURE_LIGHTS)) {
        for (uint i = 0u; i < lighting.light_count; i++) {
            vec3 toward;
            vec3 irradiance = lamplight(lighting.lights[i], surface.eye + surface.position, toward);
            radiance += irradiance * direct(p, shares, toward);
        }
    }
    Shares uncovered = Shares(vec3(0.0), vec3(0.0), vec3(0.0), 0.0);
    radiance += layered(p, uncovered, MATERIAL.emissive * texels[SLOT_EMISSIVE].rgb, vec3(0.0), vec3(0.0));

    vec4 through = has(FEATURE_TRANSMISSION) ? transmitted(surface, p, shares) : vec4(0.0);
    // A highlight on clear glass must cover the background, or it could be no brighter than its share of the pixel.
    float alpha = 1.0 - through.a * (1.0 - saturate(largest(radiance) - 0.1));
    // The target is half precision, and one infinity would spoil the meter.
    return vec4(clamp(radiance + through.rgb, 0.0, 6e4), alpha);
}
