#version 460
#extension GL_GOOGLE_include_directive : require
#extension GL_EXT_control_flow_attributes : require
// Keeps a picture that was drawn without its glass, as the radiance that glass then bends and blurs.
#include "records.glsl"
#include "canvas.glsl"

layout(local_size_x = GROUP_SIDE, local_size_y = GROUP_SIDE) in;
layout(constant_id = 0) const int SUPERSAMPLE = 1;
layout(set = 2, binding = 0, rgba16f) uniform writeonly image2D behind_image;
layout(push_constant) uniform GlassConstants { float gain; };

void main() {
    ivec2 pixel = ivec2(gl_GlobalInvocationID.xy);
    if (any(greaterThanEqual(pixel, imageSize(behind_image)))) return;
    vec4 sum = vec4(0.0);
    [[unroll]] for (int i = 0; i < SUPERSAMPLE * SUPERSAMPLE; i++) {
        ivec3 at = ivec3(pixel * SUPERSAMPLE + ivec2(i % SUPERSAMPLE, i / SUPERSAMPLE), 0);
        // One bright sample would blur into a visible square.
        sum += min(imageLoad(lit_image, at), 16.0 / min(gain, 1.0)) + vec4(imageLoad(unlit_image, at).rgb / gain, 0.0);
    }
    imageStore(behind_image, pixel, sum / float(SUPERSAMPLE * SUPERSAMPLE));
}
