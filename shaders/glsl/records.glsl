// The GLSL side of the structs in src/records.rs, which documents their fields.
#include "constants.glsl"

struct TextureRecord {
    vec3 to_u;
    float layer;
    vec3 to_v;
    float uv_set;
    uvec2 wrap;
    uint array;
    uint nearest;
};

struct MaterialRecord {
    vec4 base_color;
    vec3 emissive;
    float cutoff;
    vec3 specular;
    float metallic;
    float roughness;
    float normal_scale;
    float occlusion_strength;
    float unused;
    TextureRecord textures[TEXTURE_SLOTS];
};

struct LightingRecord {
    vec4 irradiance[9];
    vec4 sun_direction;
    vec4 sun_color;
    vec4 shadow_rows[6];
    vec4 texels;
    vec4 window;
};

struct ViewRecord {
    vec4 eye;
    vec4 corner;
    vec4 across;
    vec4 down;
};

struct Statistics {
    float coverage;
    float back_faces;
    float near;
    float detail;
    float exposure;
    float brightness;
    float contrast;
    float depth;
};

struct InstanceRecord {
    mat3x4 mesh_from_render;
    mat3x4 render_from_mesh;
    uint root;
    uint material;
    uint features;
    uint visible;
};

const float PI = 3.14159265;

// Leaves a zero vector zero.
vec3 unit(vec3 v) {
    return v * inversesqrt(max(dot(v, v), 1e-36));
}

float saturate(float x) {
    return clamp(x, 0.0, 1.0);
}
