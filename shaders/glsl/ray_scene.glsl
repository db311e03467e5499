// The scene's tables, which rays reach by buffer address. renderer/src/resources/bvh.rs has the layouts.

// One tree holds every placed triangle. Otherwise there are two levels.
layout(constant_id = 4) const bool FLAT = false;
// Each ray writes its `counts` in place of its depth.
layout(constant_id = 5) const bool COUNTS = false;

// Steps through the tree, triangle tests, walks and texture reads.
uvec4 counts = uvec4(0u);

struct Node {
    vec3 low;
    uint count;
    vec3 high;
    uint first;
};

layout(buffer_reference, std430, buffer_reference_align = 16) readonly buffer Nodes { Node at[]; };
layout(buffer_reference, std430, buffer_reference_align = 16) readonly buffer Instances { InstanceRecord at[]; };
layout(buffer_reference, std430, buffer_reference_align = 4) readonly buffer Words { uint at[]; };
layout(buffer_reference, std430, buffer_reference_align = 4) readonly buffer Floats { float at[]; };
layout(buffer_reference, std430, buffer_reference_align = 8) readonly buffer Pairs { uvec2 at[]; };
layout(buffer_reference, std430, buffer_reference_align = 16) readonly buffer Vectors { vec4 at[]; };
layout(buffer_reference, std430, buffer_reference_align = 4) writeonly buffer Depths { float at[]; };
layout(buffer_reference, std430, buffer_reference_align = 16) writeonly buffer Counts { uvec4 at[]; };
struct PaddedMaterial {
    MaterialRecord record;
    vec4 padding[MATERIAL_STRIDE / 16u - 9u - 3u * TEXTURE_SLOTS];
};
layout(buffer_reference, std430, buffer_reference_align = 16) readonly buffer Materials { PaddedMaterial at[]; };

layout(push_constant) uniform TraceConstants {
    Nodes top_nodes;
    Words top_items;
    Instances instances;
    Nodes nodes;
    Vectors triangles;
    Words indices;
    Floats positions;
    Pairs normals;
    Pairs tangents;
    Vectors uvs;
    Pairs colors;
    Materials materials;
    Depths depths;
    uvec2 size;
    float near;
    uint has_geometry;
    uint sample_index;
} scene;

const uint NONE = ~0u;
const float FAR = 1e30;

struct Hit {
    float depth;
    uint instance;
    uint triangle;  // where it starts in the indices
};

// Hits at one depth are ordered too, so a ray that passes through a cutout still finds the surface that it lies on.
// The later triangle comes first, as the later draw wins in the rasteriser.
bool before(Hit a, Hit b) {
    return a.depth != b.depth ? a.depth < b.depth : a.triangle != b.triangle ? a.triangle > b.triangle : a.instance > b.instance;
}

vec3 vertex_position(uint vertex) {
    return vec3(scene.positions.at[vertex * 3u], scene.positions.at[vertex * 3u + 1u], scene.positions.at[vertex * 3u + 2u]);
}

uvec3 triangle_vertices(uint triangle) {
    return uvec3(scene.indices.at[triangle], scene.indices.at[triangle + 1u], scene.indices.at[triangle + 2u]);
}

// What a ray looks for, as bits. With neither, it finds the nearest face from any side.
const uint CULLS_BACKS = 1u;  // it passes through the backs of one-sided faces
const uint ANY_HIT = 2u;      // any hit will do

// Whether a ray passes through a hit unchanged. The including shader defines it.
bool is_hole(Hit hit);
