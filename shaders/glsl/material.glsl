// From a material's row and textures to its properties at one point. The including shader defines MATERIAL, the row;
// has(), which tests a FEATURE_ bit; and reads(), which tests a slot. It fills `texels`, with white for an unused slot.
#include "lobes.glsl"

vec4 texels[TEXTURE_SLOTS];

struct Point {
    vec3 view;
    vec3 face;        // the triangle's normal, towards the eye
    vec3 unmapped;    // the normal without its map
    vec3 normal;
    float n_v;
    vec3 albedo;      // of the body, which a metal has none of
    float roughness;
    vec3 f0;
    float f90;
    float body_f0;    // the two for the non-metal alone, which decide what is left for its body
    float body_f90;
    float transmission;
    vec3 film;        // the thin film's reflectance, and how much of the surface it covers
    float filmed;
    vec3 brushing;    // the direction of anisotropy, and its strength
    float brushed;
    vec3 sheen;
    float sheen_roughness;
    vec3 coat_normal;
    float coat;
    float coat_roughness;
};

vec4 base_color(Surface surface) {
    return MATERIAL.base_color * texels[SLOT_BASE_COLOR] * surface.color;
}

// Tangent, bitangent and normal.
mat3 tangent_frame(Surface surface, vec3 normal) {
    vec3 tangent = surface.tangent.xyz;
    vec3 bitangent = cross(normal, tangent) * surface.tangent.w;
    if (dot(tangent, tangent) < 0.01) {
        // The directions in which u grows and v falls. Green is up in a glTF normal map, and v runs down.
        bool second = MATERIAL.textures[SLOT_NORMAL].uv_set > 0.5;
        vec2 dx = second ? surface.duvdx.zw : surface.duvdx.xy, dy = second ? surface.duvdy.zw : surface.duvdy.xy;
        float orientation = sign(dx.x * dy.y - dy.x * dx.y);
        vec3 along_u = (surface.dpdx * dy.y - surface.dpdy * dx.y) * orientation;
        vec3 along_v = (surface.dpdy * dx.x - surface.dpdx * dy.x) * orientation;
        tangent = unit(along_u - normal * dot(normal, along_u));
        bitangent = cross(normal, tangent) * -sign(dot(cross(normal, tangent), along_v));
    }
    return mat3(tangent, bitangent, normal);
}

vec3 mapped_normal(mat3 frame, vec4 texel, float scale) {
    return unit(frame * ((texel.xyz * 2.0 - 1.0) * vec3(scale, scale, 1.0)));
}

Point point_of(Surface surface, vec3 base) {
    Point p;
    p.view = unit(-surface.position);
    p.face = has(FEATURE_LINES) ? p.view : unit(cross(unit(surface.dpdy), unit(surface.dpdx)));
    p.face = dot(p.face, p.view) < 0.0 ? -p.face : p.face;
    vec3 normal = dot(surface.normal, surface.normal) > 1e-6 ? unit(surface.normal) : p.face;
    // Judging the side by the normal, not the winding, also lights meshes whose winding is inconsistent.
    float side = has(FEATURE_DOUBLE_SIDED) && dot(normal, p.face) < 0.0 ? -1.0 : 1.0;
    p.unmapped = side * normal;
    mat3 frame = mat3(1.0);
    if (has(FEATURE_TANGENTS)) frame = tangent_frame(surface, normal);
    p.normal = side * (reads(SLOT_NORMAL) ? mapped_normal(frame, texels[SLOT_NORMAL], MATERIAL.normal_scale) : normal);
    p.n_v = clamp(abs(dot(p.normal, p.view)), 1e-3, 1.0);

    vec4 finish = texels[SLOT_METALLIC_ROUGHNESS];
    float metallic = saturate(MATERIAL.metallic * finish.b);
    p.body_f90 = MATERIAL.specular * texels[SLOT_SPECULAR].a;
    vec3 body_f0 = min(MATERIAL.reflectance * texels[SLOT_SPECULAR_COLOR].rgb, 1.0) * p.body_f90;
    p.roughness = saturate(MATERIAL.roughness * finish.g);
    if (has(FEATURE_SPECULAR_GLOSSINESS)) {
        metallic = 0.0;
        body_f0 = min(MATERIAL.reflectance * finish.rgb, 1.0);
        p.roughness = saturate(1.0 - (1.0 - MATERIAL.roughness) * finish.a);
    }
    p.albedo = base * (1.0 - metallic);
    p.f0 = clamp(mix(body_f0, base, metallic), 0.0, 1.0);
    p.f90 = mix(p.body_f90, 1.0, metallic);
    p.body_f0 = largest(body_f0);
    p.transmission = has(FEATURE_TRANSMISSION) ? MATERIAL.transmission * texels[SLOT_TRANSMISSION].r : 0.0;

    p.filmed = has(FEATURE_IRIDESCENCE) ? MATERIAL.iridescence * texels[SLOT_IRIDESCENCE].r : 0.0;
    p.film = vec3(0.0);
    if (has(FEATURE_IRIDESCENCE)) {
        vec2 range = MATERIAL.iridescence_thickness;
        float thickness = mix(range.x, range.y, texels[SLOT_IRIDESCENCE_THICKNESS].g);
        p.film = thin_film(p.f0, p.n_v, MATERIAL.iridescence_ior, thickness);
    }

    vec2 mapped = reads(SLOT_ANISOTROPY) ? texels[SLOT_ANISOTROPY].xy * 2.0 - 1.0 : vec2(1.0, 0.0);
    vec2 turn = MATERIAL.anisotropy_direction;
    vec3 brushing = frame * vec3(mat2(turn.x, turn.y, -turn.y, turn.x) * mapped, 0.0);
    p.brushing = unit(brushing - p.normal * dot(p.normal, brushing));
    p.brushed = dot(p.brushing, p.brushing) * MATERIAL.anisotropy * texels[SLOT_ANISOTROPY].b;

    p.sheen = MATERIAL.sheen_color * texels[SLOT_SHEEN_COLOR].rgb;
    p.sheen_roughness = clamp(MATERIAL.sheen_roughness * texels[SLOT_SHEEN_ROUGHNESS].a, 0.07, 1.0);
    p.coat = MATERIAL.clearcoat * texels[SLOT_CLEARCOAT].r;
    p.coat_roughness = MATERIAL.clearcoat_roughness * texels[SLOT_CLEARCOAT_ROUGHNESS].g;
    p.coat_normal = side * (reads(SLOT_CLEARCOAT_NORMAL)
        ? mapped_normal(frame, texels[SLOT_CLEARCOAT_NORMAL], MATERIAL.clearcoat_normal_scale) : normal);
    return p;
}
