// From a ray's hit to its surface, material and texels, for the shaders that cast rays.

// The features and slots that any mesh uses, and the texture arrays that exist. The rest is compiled out.
layout(constant_id = 0) const uint SCENE_FEATURES = 0u;
layout(constant_id = 1) const uint SCENE_TEXTURES = 0u;
layout(constant_id = 2) const uint SCENE_ARRAYS = 0u;
layout(constant_id = 3) const bool ANISOTROPIC = false;
layout(set = 2, binding = 0) uniform sampler2DArray arrays[TEXTURE_CLASSES];

// The ray, and its change to the next pixel right and down.
vec3 eye, direction, across, down;

uint hit_features;
uint hit_textures;
uint hit_material;
#define has(feature) ((SCENE_FEATURES & (feature)) != 0u && (hit_features & (feature)) != 0u)
#define reads(slot) ((SCENE_TEXTURES & (1u << (slot))) != 0u && (hit_textures & (1u << (slot))) != 0u)
#define MATERIAL scene.materials.at[hit_material].record
#include "shade.glsl"

// Each array has one repeating sampler, so the other modes move the coordinates instead.
vec3 wrapped(TextureRecord map, Footprint at, float size) {
    float texel = max(length(at.dx), length(at.dy));
    vec2 uv = mix(at.uv, 1.0 - abs(mod(at.uv, 2.0) - 1.0), equal(map.wrap, uvec2(WRAP_MIRROR)));
    float margin = min(max(0.5 / size, texel), 0.5);
    uv = mix(clamp(uv, margin, 1.0 - margin), uv, equal(map.wrap, uvec2(WRAP_REPEAT)));
    return vec3(map.nearest != 0u && texel * size < 1.0 ? (floor(uv * size) + 0.5) / size : uv, map.layer);
}

vec4 read_texture(Surface surface, TextureRecord map) {
    Footprint at = footprint(surface, map);
    float size = float(64u << (map.array / 2u));
    vec3 place = wrapped(map, at, size);
    float level = log2(max(max(length(at.dx), length(at.dy)) * size, 1.0));
    vec4 texel = vec4(1.0);
    counts.w++;
// lavapipe cannot index samplers at run time.
#define ARRAY(i) if ((SCENE_ARRAYS & (1u << i)) != 0u && map.array == i) \
    texel = ANISOTROPIC ? textureGrad(arrays[i], place, at.dx, at.dy) : textureLod(arrays[i], place, level);
    ARRAY(0u) ARRAY(1u) ARRAY(2u) ARRAY(3u) ARRAY(4u) ARRAY(5u) ARRAY(6u)
    ARRAY(7u) ARRAY(8u) ARRAY(9u) ARRAY(10u) ARRAY(11u) ARRAY(12u) ARRAY(13u)
    return texel;
}

vec4 snorm(uvec2 words) {
    return vec4(unpackSnorm2x16(words.x), unpackSnorm2x16(words.y));
}

vec4 unorm(uvec2 words) {
    return vec4(unpackUnorm2x16(words.x), unpackUnorm2x16(words.y));
}

// The surface at a hit. Its gradients are those of the triangle's plane (Igehy, "Tracing ray differentials", 1999).
Surface surface_at(Hit hit, out bool back) {
    InstanceRecord instance = scene.instances.at[hit.instance];
    mat3 linear = transpose(mat3(instance.render_from_mesh));
    uvec3 v = triangle_vertices(hit.triangle);
    vec3 a = vertex_position(v.x), ab = vertex_position(v.y) - a, ac = vertex_position(v.z) - a;
    vec3 offset = vec4(eye + direction * hit.depth, 1.0) * instance.mesh_from_render - a;

    // `weights` takes a step in the mesh's space to the change in the three corners' weights.
    float scale = 1.0 / max(length(ab), length(ac));
    vec3 plane = cross(ab * scale, ac * scale);
    vec3 to_b = cross(ac * scale, plane) * (scale / dot(plane, plane));
    vec3 to_c = cross(plane, ab * scale) * (scale / dot(plane, plane));
    mat3 weights = transpose(mat3(-to_b - to_c, to_b, to_c));
    vec3 w = clamp(weights * offset + vec3(1.0, 0.0, 0.0), 0.0, 1.0);

    vec3 face = unit(mat3(instance.mesh_from_render) * unit(plane));
    back = dot(face, direction) > 0.0;
    vec3 dpdx = hit.depth * (across - direction * (dot(face, across) / dot(face, direction)));
    vec3 dpdy = hit.depth * (down - direction * (dot(face, down) / dot(face, direction)));

    mat3x4 uvs = mat3x4(scene.uvs.at[v.x], scene.uvs.at[v.y], scene.uvs.at[v.z]);
    vec4 color = vec4(1.0), tangent = vec4(0.0);
    vec3 normal = (mat3x4(snorm(scene.normals.at[v.x]), snorm(scene.normals.at[v.y]), snorm(scene.normals.at[v.z])) * w).xyz;
    if (has(FEATURE_VERTEX_COLOR)) {
        color = mat3x4(unorm(scene.colors.at[v.x]), unorm(scene.colors.at[v.y]), unorm(scene.colors.at[v.z])) * w;
    }
    if (has(FEATURE_TANGENTS)) {
        tangent = mat3x4(snorm(scene.tangents.at[v.x]), snorm(scene.tangents.at[v.y]), snorm(scene.tangents.at[v.z])) * w;
    }
    turn_frame(linear, normal, tangent);
    return Surface(eye, direction * hit.depth, dpdx, dpdy, normal, tangent, uvs * w,
                   uvs * (weights * (vec4(dpdx, 0.0) * instance.mesh_from_render)),
                   uvs * (weights * (vec4(dpdy, 0.0) * instance.mesh_from_render)), color,
                   vec2(gl_GlobalInvocationID.xy) + 0.5, hit.depth, scale_of(linear));
}

// Makes has(), reads() and MATERIAL those of a hit.
void take_material(Hit hit) {
    hit_material = scene.instances.at[hit.instance].material;
    hit_features = scene.instances.at[hit.instance].features | FEATURE_FINAL | FEATURE_SUN | FEATURE_LIGHTS | FEATURE_MAP;
    hit_textures = scene.instances.at[hit.instance].textures;
}

bool is_whole(float alpha) {
    return !has(FEATURE_CUTOUT | FEATURE_ALPHA_BLEND) || alpha >= MATERIAL.cutoff;
}

float opacity(float alpha) {
    return is_whole(alpha) ? 1.0 : has(FEATURE_ALPHA_BLEND) ? saturate(alpha) : 0.0;
}

// The opacity at a hit whose material has been taken.
float opacity_at(Surface surface) {
    texels[SLOT_BASE_COLOR] = reads(SLOT_BASE_COLOR) ? read_texture(surface, MATERIAL.textures[SLOT_BASE_COLOR]) : vec4(1.0);
    return opacity(base_color(surface).a);
}

void read_texels(Surface surface) {
    [[unroll]] for (uint slot = 0u; slot < TEXTURE_SLOTS; slot++) texels[slot] = vec4(1.0);
    // One loop, so that the code that chooses an array exists once. Constant indices keep `texels` in registers.
    for (uint left = hit_textures & SCENE_TEXTURES; left != 0u; left &= left - 1u) {
        uint next = uint(findLSB(left));
        vec4 texel = read_texture(surface, MATERIAL.textures[next]);
        [[unroll]] for (uint slot = 0u; slot < TEXTURE_SLOTS; slot++) {
            if (reads(slot) && slot == next) texels[slot] = texel;
        }
    }
}
