#version 460
#extension GL_GOOGLE_include_directive : require
#extension GL_EXT_control_flow_attributes : require
// Averages the occlusion estimate over its 4x4 pattern, among the pixels that lie in the same plane.
#include "depth_view.glsl"

void main() {
    ivec2 pixel = ivec2(gl_GlobalInvocationID.xy), size = imageSize(raw_image);
    if (any(greaterThanEqual(pixel, size))) return;
    float here = nearness(pixel, size);
    vec2 slopes = vec2(slope(pixel, ivec2(1, 0), size, here), slope(pixel, ivec2(0, 1), size, here));

    vec4 sum = vec4(0.0);
    for (int y = -2; y <= 2; y++) {
        [[unroll]] for (int x = -2; x <= 2; x++) {
            ivec2 other = clamp(pixel + ivec2(x, y), ivec2(0), size - 1);
            float gap = abs(nearness(other, size) - here - dot(slopes, vec2(other - pixel))) / max(here, 1e-12);
            // The window is five wide to be centred, so its two ends share one place in the pattern.
            float weight = (abs(x) == 2 ? 0.5 : 1.0) * (abs(y) == 2 ? 0.5 : 1.0) * saturate(1.5 - gap * 100.0);
            sum += vec4(imageLoad(raw_image, other).rgb, 1.0) * weight;
        }
    }
    imageStore(occlusion_image, pixel, vec4(sum.rgb / sum.a, min(occlusion.near / max(here, 1e-12), 6e4)));
}
