// Shading, for both back ends. The including shader defines MATERIAL, the surface's row of the material table, and
// has(), which tests a FEATURE_ bit; it reads the material's textures into `texels`, with white for an unused slot.

vec4 texels[TEXTURE_SLOTS];

vec4 base_color(Surface surface) {
    return MATERIAL.base_color * texels[SLOT_BASE_COLOR] * surface.color;
}

vec3 mapped_normal(Surface surface, vec3 normal) {
    vec3 tangent = surface.tangent.xyz;
    vec3 bitangent = cross(normal, tangent) * surface.tangent.w;
    if (dot(tangent, tangent) < 0.01) {
        // The directions in which u grows and v falls. Green is up in a glTF normal map, and v runs down.
        Footprint at = footprint(surface, MATERIAL.textures[SLOT_NORMAL]);
        float orientation = sign(at.dx.x * at.dy.y - at.dy.x * at.dx.y);
        vec3 along_u = (surface.dpdx * at.dy.y - surface.dpdy * at.dx.y) * orientation;
        vec3 along_v = (surface.dpdy * at.dx.x - surface.dpdx * at.dy.x) * orientation;
        tangent = unit(along_u - normal * dot(normal, along_u));
        bitangent = cross(normal, tangent) * -sign(dot(cross(normal, tangent), along_v));
    }
    vec3 bump = (texels[SLOT_NORMAL].xyz * 2.0 - 1.0) * vec3(vec2(MATERIAL.normal_scale), 1.0);
    return unit(tangent * bump.x + bitangent * bump.y + normal * bump.z);
}

// GGX with height-correlated Smith masking, without the Fresnel factor.
float specular_lobe(float n_l, float n_v, float n_h, float roughness) {
    float a2 = roughness * roughness * roughness * roughness;
    float d = n_h * n_h * (a2 - 1.0) + 1.0;
    float masking = n_l * sqrt(n_v * n_v * (1.0 - a2) + a2) + n_v * sqrt(n_l * n_l * (1.0 - a2) + a2);
    return a2 * 0.5 / max(PI * d * d * masking, 1e-12);
}

// The radiance that a lit surface sends to the eye.
vec3 shade(Surface surface, vec3 base) {
    vec3 view = unit(-surface.position);
    vec3 face = has(FEATURE_LINES) ? view : unit(cross(unit(surface.dpdy), unit(surface.dpdx)));
    face = dot(face, view) < 0.0 ? -face : face;
    vec3 normal = dot(surface.normal, surface.normal) > 1e-6 ? unit(surface.normal) : face;
    // Judging the side by the normal, not the winding, also lights meshes whose winding is inconsistent.
    float side = has(FEATURE_DOUBLE_SIDED) && dot(normal, face) < 0.0 ? -1.0 : 1.0;
    if (has(1u << SLOT_NORMAL)) normal = mapped_normal(surface, normal);
    normal *= side;

    vec4 finish = texels[SLOT_FINISH];
    float metallic = saturate(MATERIAL.metallic * finish.b), roughness = MATERIAL.roughness * finish.g;
    vec3 f0 = mix(vec3(0.04), base, metallic), albedo = base * (1.0 - metallic);
    if (has(FEATURE_SPECULAR_GLOSSINESS)) {
        f0 = MATERIAL.specular * finish.rgb;
        albedo = base;
        roughness = 1.0 - (1.0 - MATERIAL.roughness) * finish.a;
    }
    f0 = clamp(f0, 0.0, 1.0);
    roughness = saturate(roughness);

    // The split sum (Karis 2013), with the energy of later bounces put back (Fdez-Agüera 2019).
    float n_v = clamp(abs(dot(normal, view)), 1e-3, 1.0);
    vec2 table = textureLod(reflectance_table, vec2(n_v, roughness), 0.0).xy;
    vec3 reflected = f0 * table.x + table.y;
    vec3 mean_fresnel = f0 + (1.0 - f0) / 21.0;
    vec3 rebound = 1.0 / (1.0 - mean_fresnel * (1.0 - table.x - table.y));
    vec3 total = reflected * rebound;
    vec3 diffuse = albedo * (1.0 - max(total.r, max(total.g, total.b)));

    float visibility = mix(1.0, texels[SLOT_OCCLUSION].r, MATERIAL.occlusion_strength);
    vec3 open = vec3(visibility);
    if (has(FEATURE_FINAL)) {
        // Light bounces between bright occluders, so their corners keep their colour (a geometric series).
        float seen = ambient_visibility(surface);
        open = min(open, seen / (1.0 - 0.6 * min(albedo, 1.0) * (1.0 - seen)));
    }
    vec3 mirror = mix(reflect(-view, normal), normal, roughness * roughness * roughness);
    vec3 radiance = open * (ambient_specular(mirror, roughness) * reflected
                            + ambient_diffuse(normal) * (diffuse + total - reflected));

    vec3 light = lighting.sun_direction.xyz, halfway = unit(light + view);
    float n_l = saturate(dot(normal, light));
    float grazing = 1.0 - saturate(dot(view, halfway));
    vec3 fresnel = f0 + (1.0 - f0) * (grazing * grazing * grazing * grazing * grazing);
    // The sun is a disc, so its highlight has a size even on a mirror.
    float lobe = specular_lobe(n_l, n_v, saturate(dot(normal, halfway)), max(roughness, 0.12));
    float sun = n_l * sunlight(surface, face, has(FEATURE_FINAL));
    radiance += lighting.sun_color.rgb * sun * (diffuse / PI + fresnel * lobe * rebound);

    // The target is half precision, and one infinity would spoil the meter.
    return clamp(radiance + MATERIAL.emissive * texels[SLOT_EMISSIVE].rgb, 0.0, 6e4);
}
