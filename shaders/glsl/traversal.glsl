// Finds a ray's next triangle in the scene's BVH.
#include "ray_scene.glsl"

struct Ray {
    vec3 origin;
    vec3 inverse;
    uint axis;   // the longest of the direction's
    vec3 shear;  // takes the direction to (0, 0, 1) once that axis is last
};

vec3 axis_last(vec3 v, uint axis) {
    return axis == 0u ? v.yzx : axis == 1u ? v.zxy : v;
}

Ray make_ray(vec3 origin, vec3 direction) {
    vec3 size = abs(direction);
    uint axis = size.x > size.y && size.x > size.z ? 0u : size.y > size.z ? 1u : 2u;
    vec3 turned = axis_last(direction, axis);
    return Ray(origin, clamp(1.0 / direction, -FAR, FAR), axis, vec3(turned.xy, 1.0) / turned.z);
}

// The depth at which the ray enters a box within `from` and `to`, or FAR. The slack covers rounding.
float enter(Ray ray, Node node, float from, float to) {
    vec3 a = (node.low - ray.origin) * ray.inverse, b = (node.high - ray.origin) * ray.inverse;
    vec3 entries = min(a, b), exits = max(a, b);
    float entry = max(max(entries.x, entries.y), max(entries.z, from));
    return entry <= min(min(exits.x, exits.y), min(exits.z, to)) * 1.000002 ? entry : FAR;
}

// Woop, Benthin and Wald, "Watertight ray/triangle intersection" (2013). Two triangles get exactly opposite values for
// the edge that they share, provided that no product is fused, and zero counts as inside for both.
// `side` is the one that is drawn: 1 for anticlockwise, -1 for clockwise and 0 for both.
float intersect(Ray ray, mat3 corners, float side) {
    precise vec3 a = axis_last(corners[0] - ray.origin, ray.axis);
    precise vec3 b = axis_last(corners[1] - ray.origin, ray.axis);
    precise vec3 c = axis_last(corners[2] - ray.origin, ray.axis);
    precise vec3 x = vec3(a.x, b.x, c.x) - ray.shear.x * vec3(a.z, b.z, c.z);
    precise vec3 y = vec3(a.y, b.y, c.y) - ray.shear.y * vec3(a.z, b.z, c.z);
    precise vec3 edges = x.zxy * y.yzx - y.zxy * x.yzx;
    float area = edges.x + edges.y + edges.z;
    bool inside = all(greaterThanEqual(edges, vec3(0.0))) || all(lessThanEqual(edges, vec3(0.0)));
    bool drawn = area != 0.0 && (side == 0.0 || (area * side > 0.0) == (ray.shear.z > 0.0));
    return inside && drawn ? dot(edges / area, vec3(a.z, b.z, c.z)) * ray.shear.z : FAR;
}

// The first hit after `last` and before the depth `reach` that is not a hole.
// One loop walks both levels, so that a subgroup's rays wait for each other as little as possible. A top-level leaf is
// entered once for each of its instances, which wait on the stack under INSTANCE.
Hit next_hit(vec3 origin, vec3 direction, Hit last, float reach, uint flags) {
    const uint INSTANCE = 1u << 31;
    uint stack[TRACE_STACK];
    uint height = 0u, floor_height = 0u, instance = NONE, next = scene.has_geometry != 0u ? 0u : NONE;
    float side = 0.0;
    Ray outer = make_ray(origin, direction), ray = outer;
    Hit nearest = Hit(reach, NONE, NONE);

    counts.z++;
    while (next != NONE) {
        counts.x++;
        if (!FLAT && next >= INSTANCE) {
            // Its low bits index the top-level items, in which the last of each leaf is marked.
            uint item = scene.top_items.at[next - INSTANCE];
            if (item < INSTANCE) stack[height++] = next + 1u;
            instance = item & ~INSTANCE;
            mat3x4 mesh_from_render = scene.instances.at[instance].mesh_from_render;
            ray = make_ray(vec4(origin, 1.0) * mesh_from_render, vec4(direction, 0.0) * mesh_from_render);
            side = (scene.instances.at[instance].features & FEATURE_DOUBLE_SIDED) != 0u ? 0.0 : 1.0;
            floor_height = height;
            next = scene.instances.at[instance].root;
        } else {
            Nodes nodes = scene.nodes;
            if (!FLAT && instance == NONE) nodes = scene.top_nodes;
            uint count = nodes.at[next].count, first = nodes.at[next].first;
            next = NONE;
            if (count == 0u) {
                float a = enter(ray, nodes.at[first], last.depth, nearest.depth);
                float b = enter(ray, nodes.at[first + 1u], last.depth, nearest.depth);
                if (min(a, b) < FAR) next = first + uint(b < a);
                if (max(a, b) < FAR) stack[height++] = first + uint(b >= a);
            } else if (!FLAT && instance == NONE) {
                next = first | INSTANCE;
            } else {
                for (uint i = 0u; i < count; i++) {
                    uint at = (first + i) * 3u;
                    vec4 a = scene.triangles.at[at], b = scene.triangles.at[at + 1u], c = scene.triangles.at[at + 2u];
                    float drawn_side = (flags & CULLS_BACKS) == 0u ? 0.0 : FLAT ? c.w : side;
                    Hit hit = Hit(intersect(ray, mat3(a.xyz, b.xyz, c.xyz), drawn_side),
                                  FLAT ? floatBitsToUint(b.w) - TRIANGLE_BIAS : instance, floatBitsToUint(a.w) - TRIANGLE_BIAS);
                    counts.y++;
                    if (hit.depth < FAR && before(last, hit) && before(hit, nearest) && !is_hole(hit)) nearest = hit;
                }
                if ((flags & ANY_HIT) != 0u && nearest.instance != NONE) break;
            }
        }
        if (next == NONE && height > 0u) {
            if (!FLAT && height == floor_height) {
                instance = NONE;
                ray = outer;
                floor_height = 0u;
            }
            next = stack[--height];
        }
    }
    return nearest;
}
