// What the two occlusion shaders share: a picture's depth, and the points and slopes that follow from it.
#include "records.glsl"

layout(local_size_x = GROUP_SIDE, local_size_y = GROUP_SIDE) in;
layout(set = 1, binding = 0) uniform sampler2DArray depth_image;
layout(set = 1, binding = 1, rgba16f) uniform image2D raw_image;
layout(set = 1, binding = 2, rgba16f) uniform writeonly image2D occlusion_image;
layout(push_constant) uniform OcclusionConstants {
    vec2 half_extent;
    float near;
    float reach;
} occlusion;

// The near plane over the depth. It changes linearly across a flat surface, and is zero where there is nothing.
float nearness(ivec2 pixel, ivec2 size) {
    return texelFetch(depth_image, ivec3(clamp(pixel, ivec2(0), size - 1), 0), 0).r;
}

// The change in nearness to the next pixel along `step`, taken on the side where the surface carries on flat.
float slope(ivec2 pixel, ivec2 step, ivec2 size, float here) {
    float ahead = nearness(pixel + step, size) - here, behind = here - nearness(pixel - step, size);
    float bend_ahead = abs(nearness(pixel + 2 * step, size) - here - 2.0 * ahead);
    float bend_behind = abs(here - nearness(pixel - 2 * step, size) - 2.0 * behind);
    bool room_ahead = all(lessThan(pixel + 2 * step, size)), room_behind = all(greaterThanEqual(pixel - 2 * step, ivec2(0)));
    return room_ahead && (bend_ahead < bend_behind || !room_behind) ? ahead : behind;
}
