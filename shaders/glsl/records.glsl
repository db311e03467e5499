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
    float radius;
    float clearance;

};

struct SkyRecord {
    vec3 zenith;
    float cloud_cover;
    vec3 horizon;
    float haze_start;
    vec3 ground;
    float haze_density;
    vec3 glow;
};

struct LightingRecord {
    vec4 irradiance[9];
    vec4 sun_direction;
    vec4 sun_color;
    vec4 shadow_rows[3];
    vec4 window;
    vec4 ground;
    ViewRecord picture;
    SkyRecord sky;
    float shadow_texel;
    float line_width;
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

struct EmitterRecord {
    vec3 corner;
    float cumulative;
    vec3 to_second;
    float density;
    vec3 to_third;
    float strength;
    vec3 radiance;
};

struct PathRecord {
    vec3 fill;
    float fill_reach;
    uvec2 first_pixel;
    float lift_gain;
    float lift_limit;
    float gain;
    uint min_samples;
    uint lamp_count;
    uint emitter_count;
    float emitted_power;
    uint samples_sky;
    uint sample_bits;
    float unlit_radiance;
    float bounce_strength;
    float bounce_saturation;
    float contact;
    float contact_reach;

};

struct Quad {
    vec4 texels;
    vec4 color;
    vec2 corner;
    vec2 across;
    vec2 down;
};

const float PI = 3.14159265;
const vec3 LUMA = vec3(0.2126, 0.7152, 0.0722);

// Leaves a zero vector zero.
vec3 unit(vec3 v) {
    return v * inversesqrt(max(dot(v, v), 1e-36));
}

float saturate(float x) {
    return clamp(x, 0.0, 1.0);
}

float largest(vec3 v) {
    return max(v.r, max(v.g, v.b));
}
