// The path tracer's film, whose layers the FILM_ constants name. Descriptor set 3.

layout(set = 3, binding = 0) uniform PathBlock { PathRecord path; };
layout(set = 3, binding = 1, rgba32f) uniform image2DArray film;

// Light is divided by an albedo of at least this, so that black paint does not magnify its noise.
const float MIN_ALBEDO = 0.02;

vec4 load(ivec2 pixel, uint layer) {
    return imageLoad(film, ivec3(pixel, layer));
}

void store(ivec2 pixel, uint layer, vec4 value) {
    imageStore(film, ivec3(pixel, layer), value);
}

bool is_on_film(ivec2 pixel) {
    return all(greaterThanEqual(pixel, ivec2(0))) && all(lessThan(pixel, imageSize(film).xy));
}

// The mean light of FILM_SUN or FILM_REST as it would be on a white surface, and the variance of its luminance.
vec4 demodulated(ivec2 pixel, uint layer) {
    vec4 sum = load(pixel, layer), albedo = load(pixel, FILM_ALBEDO);
    float count = max(albedo.a, 1.0);
    vec3 mean = sum.rgb / max(albedo.rgb, MIN_ALBEDO);
    float luminance = dot(mean, LUMA);
    // One sample says nothing of its own error.
    float variance = count < 2.0 ? luminance * luminance : max(sum.a / count - luminance * luminance, 0.0) / (count - 1.0);
    return vec4(mean, variance);
}
