#version 460
#extension GL_GOOGLE_include_directive : require
#extension GL_EXT_control_flow_attributes : require
// Readies the film for the denoiser: light without the albedo, whose detail must not be blurred, and its variance.
#include "denoiser.glsl"

void main() {
    ivec2 pixel = ivec2(gl_GlobalInvocationID.xy);
    if (!is_on_film(pixel)) return;
    [[unroll]] for (uint layer = FILM_SUN; layer <= FILM_REST; layer++) {
        // A few samples may all miss a light that their neighbours find.
        float variance = 0.0;
        for (int i = 0; i < 9; i++) {
            variance += demodulated(clamp(pixel + ivec2(i % 3, i / 3) - 1, ivec2(0), imageSize(film).xy - 1), layer).a / 9.0;
        }
        vec4 own = demodulated(pixel, layer);
        store(pixel, scratch(0u, layer), vec4(own.rgb, max(own.a, variance)));
    }
}
