// A point on a surface, as either back end finds it. Shading uses nothing else, and takes no derivative of its own.

struct Surface {
    vec3 eye;       // in render space
    vec3 position;  // relative to the eye
    vec3 dpdx;      // its change to the next pixel right
    vec3 dpdy;      // and down
    vec3 normal;    // of any length; zero for flat shading
    vec4 tangent;   // zero where the mesh has none
    vec4 uvs;       // both sets
    vec4 duvdx;
    vec4 duvdy;
    vec4 color;
    vec2 pixel;
    float depth;    // along the view's axis
    float scale;    // render units in one of the mesh's
};

// Texture coordinates with their gradients.
struct Footprint {
    vec2 uv;
    vec2 dx;
    vec2 dy;
};

Footprint footprint(Surface surface, TextureRecord map) {
    mat2 linear = mat2(map.to_u.xy, map.to_v.xy);
    bool second = map.uv_set > 0.5;
    return Footprint((second ? surface.uvs.zw : surface.uvs.xy) * linear + vec2(map.to_u.z, map.to_v.z),
                     (second ? surface.duvdx.zw : surface.duvdx.xy) * linear,
                     (second ? surface.duvdy.zw : surface.duvdy.xy) * linear);
}

// Carries a normal and a tangent through `linear`, which may scale, shear or mirror.
void turn_frame(mat3 linear, inout vec3 normal, inout vec4 tangent) {
    vec3 extent = max(max(abs(linear[0]), abs(linear[1])), abs(linear[2]));
    mat3 m = linear * (1.0 / largest(extent));
    mat3 cofactors = mat3(cross(m[1], m[2]), cross(m[2], m[0]), cross(m[0], m[1]));
    float handedness = dot(cofactors[0], m[0]) < 0.0 ? -1.0 : 1.0;
    normal = unit(cofactors * normal) * handedness;
    tangent = vec4(unit(m * tangent.xyz), tangent.w * handedness);
}

// The root mean square of a transform's scales.
float scale_of(mat3 linear) {
    return sqrt((dot(linear[0], linear[0]) + dot(linear[1], linear[1]) + dot(linear[2], linear[2])) / 3.0);
}
