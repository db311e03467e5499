// What the denoiser's three shaders share.
#extension GL_EXT_buffer_reference : require
#include "records.glsl"
#include "film.glsl"

layout(local_size_x = GROUP_SIDE, local_size_y = GROUP_SIDE) in;
layout(buffer_reference, std430, buffer_reference_align = 4) writeonly buffer Depths { float at[]; };
layout(push_constant) uniform DenoiseConstants {
    Depths depths;
    uint step;
    float near;
} denoiser;

// The layer that holds FILM_SUN or FILM_REST after this many steps.
uint scratch(uint step, uint layer) {
    return FILM_SCRATCH + step % 2u * 2u + layer;
}
