// Finds a ray's next triangle by a ray query, in place of traversal.glsl. The driver's tree is over the triangles of
// the flat BVH, and `scene.top_nodes` is its address.
#include "ray_scene.glsl"

// The first hit after `last` and before the depth `reach` that is not a hole.
Hit next_hit(vec3 origin, vec3 direction, Hit last, float reach, uint flags) {
    Hit nearest = Hit(reach, NONE, NONE);
    // Vulkan leaves a query undefined unless its ray is finite. The search starts a little early, for hits that tie.
    float start = last.depth * 0.999999;
    if (!(start <= reach) || !all(lessThan(abs(origin) + abs(direction), vec3(FAR)))) return nearest;

    rayQueryEXT query;
    uint ray_flags = (flags & ANY_HIT) != 0u ? gl_RayFlagsTerminateOnFirstHitEXT : gl_RayFlagsNoneEXT;
    rayQueryInitializeEXT(query, accelerationStructureEXT(uvec2(scene.top_nodes)), ray_flags, 0xffu, origin, start, direction, reach);
    while (rayQueryProceedEXT(query)) {
        uint at = 3u * uint(rayQueryGetIntersectionPrimitiveIndexEXT(query, false));
        vec4 a = scene.triangles.at[at], b = scene.triangles.at[at + 1u], c = scene.triangles.at[at + 2u];
        bool is_culled = (flags & CULLS_BACKS) != 0u && c.w * dot(cross(b.xyz - a.xyz, c.xyz - a.xyz), direction) > 0.0;
        Hit hit = Hit(rayQueryGetIntersectionTEXT(query, false), floatBitsToUint(b.w) - TRIANGLE_BIAS, floatBitsToUint(a.w) - TRIANGLE_BIAS);
        if (!is_culled && before(last, hit) && before(hit, nearest) && !is_hole(hit)) {
            nearest = hit;
            rayQueryConfirmIntersectionEXT(query);
        }
    }
    return nearest;
}
