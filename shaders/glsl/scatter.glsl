// Chooses where a path goes next, roughly in proportion to what bsdf.glsl gives for each direction.

// The chance of each lobe. They sum to one, unless the surface is black.
struct Lobes {
    float diffuse;
    float specular;
    float coat;
    float transmitted;
};

Lobes lobes_of(Point p, Shares shares) {
    float coat = has(FEATURE_CLEARCOAT) ? p.coat * mix(0.04, 1.0, fifth(1.0 - saturate(dot(p.coat_normal, p.view)))) : 0.0;
    float sheen = has(FEATURE_SHEEN) ? largest(p.sheen) * shares.sheen : 0.0;
    vec4 weights = vec4(largest(shares.body) * (1.0 - p.transmission) + sheen, largest(shares.reflected * shares.rebound), 0.0,
                        largest(shares.body) * p.transmission) * (1.0 - coat);
    weights.z = coat;
    // The roughest facets would send half of their rays into the surface, so the cosine takes over from them.
    weights.x += weights.y * p.roughness * p.roughness * p.roughness * p.roughness;
    // A faint reflection of something bright matters more than its share.
    weights = sqrt(max(weights, 0.0)) * vec4(1.0, mix(0.5, 1.0, max(1.0 - p.roughness, largest(p.f0))), 1.0, 1.0);
    weights /= max(dot(weights, vec4(1.0)), 1e-12);
    return Lobes(weights.x, weights.y, weights.z, weights.w);
}

// A GGX lobe: its frame, and its squared roughness along that frame's x and y.
struct Microfacets {
    mat3 frame;
    vec2 alpha;
};

Microfacets isotropic(vec3 normal, float roughness) {
    return Microfacets(frame_round(normal), vec2(roughness * roughness));
}

Microfacets specular_microfacets(Point p, float smoothest) {
    float roughness = max(p.roughness, smoothest);
    if (!has(FEATURE_ANISOTROPY) || p.brushed <= 0.0) return isotropic(p.normal, roughness);
    return Microfacets(mat3(p.brushing, cross(p.normal, p.brushing), p.normal), brushed_alpha(p, roughness));
}

// Dupuy and Benyoub, "Sampling visible GGX normals with spherical caps", 2023.
vec3 visible_normal(Microfacets lobe, vec3 view, vec2 pair) {
    vec3 stretch = vec3(lobe.alpha, 1.0), stretched = unit(view * lobe.frame * stretch);
    float height = (1.0 - pair.x) * (1.0 + stretched.z) - stretched.z, angle = 2.0 * PI * pair.y;
    vec3 on_cap = vec3(vec2(cos(angle), sin(angle)) * sqrt(saturate(1.0 - height * height)), height);
    return lobe.frame * unit((on_cap + stretched) * stretch);
}

// The density with which `view`, reflected in such a normal, becomes `light`.
float reflection_density(Microfacets lobe, vec3 view, vec3 light) {
    vec3 stretch = vec3(lobe.alpha, 1.0), slope = unit(view + light) * lobe.frame / stretch, local = view * lobe.frame;
    float normals = 1.0 / (PI * lobe.alpha.x * lobe.alpha.y * dot(slope, slope) * dot(slope, slope));
    return slope.z > 0.0 ? 0.5 * normals / (local.z + length(local * stretch)) : 0.0;
}

// The density with which `reflected` chooses `light`, times the chance that the path is reflected at all.
float scatter_density(Point p, Lobes lobes, vec3 light, float smoothest) {
    float density = lobes.diffuse * saturate(dot(p.normal, light)) / PI
                  + lobes.specular * reflection_density(specular_microfacets(p, smoothest), p.view, light);
    if (!has(FEATURE_CLEARCOAT)) return density;
    return density + lobes.coat * reflection_density(isotropic(p.coat_normal, max(p.coat_roughness, smoothest)), p.view, light);
}

// `choice` is under the sum of the three reflecting lobes' chances. Also gives the roughness of the one that it picks.
vec3 reflected(Point p, Lobes lobes, float choice, vec2 pair, float smoothest, out float roughness) {
    if (choice < lobes.diffuse) {
        roughness = 1.0;
        return frame_round(p.normal) * vec3(on_disc(pair), sqrt(1.0 - pair.x));
    }
    bool is_coat = has(FEATURE_CLEARCOAT) && choice >= lobes.diffuse + lobes.specular;
    roughness = max(is_coat ? p.coat_roughness : p.roughness, smoothest);
    Microfacets lobe = is_coat ? isotropic(p.coat_normal, roughness) : specular_microfacets(p, smoothest);
    return reflect(-p.view, visible_normal(lobe, p.view, pair));
}

// Through a thin wall, which blurs as much as it would in reflection but does not bend.
vec3 through_wall(Point p, vec2 pair) {
    vec3 facet = visible_normal(isotropic(p.normal, transmitted_roughness(p)), p.view, pair);
    return reflect(reflect(-p.view, facet), p.normal);
}

// Into or out of a volume. On the way out, Fresnel's equations and `choice` may turn the path back.
vec3 through_boundary(Point p, bool is_leaving, float choice, vec2 pair) {
    vec3 facet = visible_normal(isotropic(p.normal, p.roughness), p.view, pair);
    float ratio = is_leaving ? MATERIAL.ior : 1.0 / MATERIAL.ior;
    vec3 bent = refract(-p.view, facet, ratio);
    if (!is_leaving) return bent;
    float inner = dot(p.view, facet), outer = -dot(bent, facet);
    vec2 amplitudes = vec2(ratio * inner - outer, inner - ratio * outer) / vec2(ratio * inner + outer, inner + ratio * outer);
    return outer <= 0.0 || choice < 0.5 * dot(amplitudes, amplitudes) ? reflect(-p.view, facet) : bent;
}
