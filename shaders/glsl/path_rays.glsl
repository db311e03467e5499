// What stops each kind of ray of a path. renderer/src/transport/rays.rs has the same rules for the host's rays.

const uint RAY_CAMERA = 0u;  // also once it has passed through glass
const uint RAY_BOUNCE = 1u;
const uint RAY_SHADOW = 2u;

// A ray starts this far off its surface, as a share of the coordinates that the surface was found with.
const float RAY_OFFSET = 8e-6;
// The change in direction over which a bounced ray filters its textures, for a roughness of one.
const float BOUNCE_SPREAD = 0.1;
// The most that a shadow ray starts over a curved surface's facets, as a share of the depth.
const float MAX_BULGE = 0.02;

// Surfaces that a shadow ray may pass through. What lies behind more is in shadow.
const int MAX_SHADOW_LAYERS = 32;

// The camera looks into a room through the backs of its walls, and light comes in as the eye does.
layout(constant_id = 6) const bool IS_CUTAWAY = false;

uint ray_kind;

// Whatever needs a surface is tested after the walk, because lavapipe runs all of a loop's code at each of its steps.
bool is_hole(Hit hit) {
    return ray_kind != RAY_CAMERA && (scene.instances.at[hit.instance].features & FEATURE_NO_SHADOW) != 0u;
}

// For a hit whose material has been taken.
bool is_cut_away(Surface surface, bool back) {
    if (!IS_CUTAWAY || ray_kind == RAY_CAMERA || back || has(FEATURE_DOUBLE_SIDED)) return false;
    vec3 face = cross(unit(surface.dpdx), unit(surface.dpdy));
    return dot(face, direction) * dot(face, views[0].eye.xyz - eye - surface.position) > 0.0;
}

// The share of a light that passes through a hit.
vec3 let_through(Hit hit) {
    const uint PARTIAL = FEATURE_CUTOUT | FEATURE_ALPHA_BLEND | FEATURE_TRANSMISSION;
    if ((SCENE_FEATURES & PARTIAL) == 0u && !IS_CUTAWAY) return vec3(0.0);
    take_material(hit);
    if (!has(PARTIAL) && !IS_CUTAWAY) return vec3(0.0);
    bool back;
    Surface surface = surface_at(hit, back);
    if (is_cut_away(surface, back)) return vec3(1.0);
    float cover = opacity_at(surface);
    vec3 through = has(FEATURE_TRANSMISSION) ? base_color(surface).rgb * MATERIAL.transmission : vec3(0.0);
    // A volume has two boundaries, and is tinted once.
    return mix(vec3(1.0), MATERIAL.thickness > 0.0 ? sqrt(through) : through, cover);
}

// Makes this the ray that hit.glsl works with.
void aim(uint kind, vec3 origin, vec3 toward, float spread) {
    mat3 frame = frame_round(toward);
    ray_kind = kind;
    eye = origin;
    direction = toward;
    across = frame[0] * spread;
    down = frame[1] * spread;
}

// Just off the `face` that is given. In a corner, only a step back along the ray clears the other wall too.
vec3 off_surface(Surface surface, vec3 face) {
    vec3 away = face + unit(surface.position) * sign(dot(face, surface.position));
    return surface.eye + surface.position + away * (RAY_OFFSET * (largest(abs(surface.eye)) + length(surface.position)));
}

// How far the curved surface that the normals describe lies over the triangle. A shadow ray that starts there leaves no
// facets along the edge of the light (Hanika, "Hacking the shadow terminator", 2021).
float bulge(Hit hit, Surface surface) {
    InstanceRecord instance = scene.instances.at[hit.instance];
    uvec3 v = triangle_vertices(hit.triangle);
    vec3 at = vec4(surface.eye + surface.position, 1.0) * instance.mesh_from_render;
    mat3 to = mat3(vertex_position(v.x) - at, vertex_position(v.y) - at, vertex_position(v.z) - at);
    vec3 areas = vec3(length(cross(to[1], to[2])), length(cross(to[2], to[0])), length(cross(to[0], to[1])));
    vec3 heights = vec3(dot(to[0], snorm(scene.normals.at[v.x]).xyz), dot(to[1], snorm(scene.normals.at[v.y]).xyz),
                        dot(to[2], snorm(scene.normals.at[v.z]).xyz));
    float height = dot(areas, max(heights, 0.0)) / max(areas.x + areas.y + areas.z, 1e-30);
    return min(height * surface.scale, MAX_BULGE * surface.depth);
}

// The share of a light that arrives from `toward`. It leaves the material of whatever it met taken.
vec3 unshadowed(vec3 origin, vec3 toward, float reach) {
    aim(RAY_SHADOW, origin, toward, 1e-3);
    // Any hit may settle it. If that one lets light through, the hits are taken again in order.
    vec3 kept = vec3(1.0);
    Hit last = Hit(0.0, NONE, NONE);
    for (int layer = 0; layer <= MAX_SHADOW_LAYERS; layer++) {
        Hit hit = next_hit(origin, toward, last, reach, layer == 0 ? ANY_HIT : 0u);
        if (hit.instance == NONE) return kept;
        vec3 through = kept * let_through(hit);
        if (!(largest(through) > 0.0)) break;
        if (layer > 0) {
            kept = through;
            last = hit;
        }
    }
    return vec3(0.0);
}
