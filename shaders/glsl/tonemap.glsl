// From exposed radiance to linear display colour.

// Khronos PBR Neutral: base colours come through unchanged up to 0.8, and highlights roll off towards white.
vec3 tonemap_neutral(vec3 color) {
    const float F90 = 0.04, START = 0.8 - F90, DESATURATION = 0.15;
    float low = min(color.r, min(color.g, color.b));
    color -= low < 2.0 * F90 ? low - low * low / (4.0 * F90) : F90;
    float peak = max(max(color.r, max(color.g, color.b)), START);
    float compressed = 1.0 - (1.0 - START) * (1.0 - START) / (peak + 1.0 - 2.0 * START);
    return mix(vec3(compressed), color * (compressed / peak), 1.0 / (DESATURATION * (peak - compressed) + 1.0));
}

// Stephen Hill's fit, after the gain of 1 / 0.6 that the Khronos reference renders use.
vec3 tonemap_aces(vec3 color) {
    vec3 v = mat3(0.59719, 0.07600, 0.02840, 0.35458, 0.90834, 0.13383, 0.04823, 0.01566, 0.83777) * (color / 0.6);
    v = (v * (v + 0.0245786) - 0.000090537) / (v * (0.983729 * v + 0.4329510) + 0.238081);
    return mat3(1.60475, -0.10208, -0.00327, -0.53108, 1.10813, -0.07276, -0.07367, -0.00605, 1.07602) * v;
}

vec3 tonemap(vec3 color) {
    return clamp(TONEMAP == TONEMAP_ACES ? tonemap_aces(color) : tonemap_neutral(color), 0.0, 1.0);
}

vec3 encode_srgb(vec3 color) {
    return mix(1.055 * pow(color, vec3(1.0 / 2.4)) - 0.055, color * 12.92, lessThanEqual(color, vec3(0.0031308)));
}

vec3 decode_srgb(vec3 color) {
    return mix(color / 12.92, pow((color + 0.055) / 1.055, vec3(2.4)), greaterThan(color, vec3(0.04045)));
}
