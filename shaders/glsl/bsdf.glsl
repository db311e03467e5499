// How a point answers light from one direction. The back ends and the path tracer all shade with this.
#include "material.glsl"

// How a point shares out even light, which also gives the weights for a single light.
struct Shares {
    vec3 reflected;  // after one bounce on the microfacets
    vec3 rebound;    // the gain from later bounces
    vec3 body;       // what enters and comes out again, on either side
    float sheen;
};

// The table's first and last rows are those of the least and the greatest roughness, which is the commonest.
vec3 reflectance(float n_v, float roughness) {
    return textureLod(reflectance_table, vec2(n_v, (roughness * float(TABLE_SIZE - 1u) + 0.5) / float(TABLE_SIZE)), 0.0).xyz;
}

// The split sum (Karis 2013), with the energy of later bounces put back (Fdez-Agüera 2019).
Shares shares_of(Point p) {
    vec2 table = reflectance(p.n_v, p.roughness).xy;
    float lost = 1.0 - table.x - table.y;
    vec3 reflected = mix(p.f0 * table.x + p.f90 * table.y, p.film * (1.0 - lost), p.filmed);
    vec3 rebound = 1.0 / (1.0 - (p.f0 + (p.f90 - p.f0) / 21.0) * lost);
    float surface = (p.body_f0 * table.x + p.body_f90 * table.y) / (1.0 - (p.body_f0 + (p.body_f90 - p.body_f0) / 21.0) * lost);
    vec3 body = p.albedo * (1.0 - mix(surface, largest(p.film), p.filmed));
    float sheen = has(FEATURE_SHEEN) ? reflectance(p.n_v, p.sheen_roughness).z : 0.0;
    return Shares(reflected, rebound, body, sheen);
}

// Puts the sheen and the clear coat over `below`. `sheen` and `coat` are the light that each would reflect if white.
vec3 layered(Point p, Shares shares, vec3 below, vec3 sheen, vec3 coat) {
    if (has(FEATURE_SHEEN)) below = below * (1.0 - largest(p.sheen) * shares.sheen) + p.sheen * sheen;
    if (!has(FEATURE_CLEARCOAT)) return below;
    return mix(below, coat, p.coat * mix(0.04, 1.0, fifth(1.0 - saturate(dot(p.coat_normal, p.view)))));
}

// The squared roughness along the brushing and across it.
vec2 brushed_alpha(Point p, float roughness) {
    return vec2(mix(roughness * roughness, 1.0, p.brushed * p.brushed), roughness * roughness);
}

// What comes of unit irradiance from the direction `light`. No lobe is taken to be less rough than `smoothest`.
vec3 direct(Point p, Shares shares, vec3 light, float smoothest) {
    vec3 halfway = unit(light + p.view);
    float n_l = saturate(dot(p.normal, light)), n_h = saturate(dot(p.normal, halfway));
    float roughness = max(p.roughness, smoothest), lobe = specular_lobe(n_l, p.n_v, n_h, roughness);
    if (has(FEATURE_ANISOTROPY) && p.brushed > 0.0 && n_l > 0.0) {
        mat3 frame = mat3(p.brushing, cross(p.normal, p.brushing), p.normal);
        lobe = brushed_lobe(light * frame, vec3((p.view * frame).xy, p.n_v), halfway * frame, brushed_alpha(p, roughness));
    }
    vec3 fresnel = mix(mix(p.f0, vec3(p.f90), fifth(1.0 - saturate(dot(p.view, halfway)))), p.film, p.filmed);
    vec3 below = (shares.body * ((1.0 - p.transmission) / PI) + fresnel * lobe * shares.rebound) * n_l;

    float sheen = has(FEATURE_SHEEN) ? sheen_lobe(n_l, p.n_v, n_h, p.sheen_roughness) * n_l : 0.0, coat = 0.0;
    if (has(FEATURE_CLEARCOAT)) {
        vec3 cosines = clamp(p.coat_normal * mat3(light, p.view, halfway), 1e-4, 1.0);
        coat = specular_lobe(cosines.x, cosines.y, cosines.z, max(p.coat_roughness, smoothest)) * cosines.x;
    }
    return layered(p, shares, below, vec3(sheen), vec3(coat));
}

vec3 emitted(Point p) {
    Shares uncovered = Shares(vec3(0.0), vec3(0.0), vec3(0.0), 0.0);
    return layered(p, uncovered, MATERIAL.emissive * texels[SLOT_EMISSIVE].rgb, vec3(0.0), vec3(0.0));
}

// The share of light that passes through the surface itself, before any volume absorbs it.
vec3 transmittance(Point p, Shares shares) {
    Shares sheen_alone = Shares(vec3(0.0), vec3(0.0), vec3(0.0), shares.sheen);
    return layered(p, sheen_alone, shares.body * p.transmission, vec3(0.0), vec3(0.0));
}

// A surface that bends no light blurs none either.
float transmitted_roughness(Point p) {
    return p.roughness * saturate(MATERIAL.ior * 2.0 - 2.0);
}
