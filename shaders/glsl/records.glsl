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
    vec3 reflectance;
    float metallic;
    float roughness;
    float normal_scale;
    float occlusion_strength;
    float specular;
    vec3 sheen_color;
    float sheen_roughness;
    vec3 absorption;
    float thickness;
    float transmission;
    float ior;
    float clearcoat;
    float clearcoat_roughness;
    float clearcoat_normal_scale;
    float anisotropy;
    vec2 anisotropy_direction;
    float iridescence;
    float iridescence_ior;
    vec2 iridescence_thickness;
    TextureRecord textures[TEXTURE_SLOTS];
};

struct ViewRecord {
    vec4 eye;
    vec4 corner;
    vec4 across;
    vec4 down;
};

struct LightRecord {
    vec3 position;
    float inverse_range;
    vec3 color;
    float cone_slope;
    vec3 direction;
    float cone_offset;
};

struct LightingRecord {
    vec4 irradiance[9];
    vec4 sun_direction;
    vec4 sun_color;
    vec4 shadow_rows[6];
    vec4 texels;
    vec4 window;
    vec4 ground;
    ViewRecord picture;
    float unit;
    float height;
    uint light_count;
    uint hides_glass;
    uint shows_environment;
    LightRecord lights[MAX_LIGHTS];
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
    uint textures;
};

struct Quad {
    vec4 texels;
    vec4 color;
    vec2 corner;
    vec2 across;
    vec2 down;
};

const float PI = 3.14159265;

// Leaves a zero vector zero.
vec3 unit(vec3 v) {
    return v * inversesqrt(max(dot(v, v), 1e-36));
}

float saturate(float x) {
    return clamp(x, 0.0, 1.0);
}
