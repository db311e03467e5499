// The reflection lobes of glTF's material model, as plain functions of cosines.

float fifth(float x) {
    return x * x * x * x * x;
}

// GGX with height-correlated Smith masking, without the Fresnel factor.
float specular_lobe(float n_l, float n_v, float n_h, float roughness) {
    float a2 = roughness * roughness * roughness * roughness;
    float d = n_h * n_h * (a2 - 1.0) + 1.0;
    float masking = n_l * sqrt(n_v * n_v * (1.0 - a2) + a2) + n_v * sqrt(n_l * n_l * (1.0 - a2) + a2);
    return a2 * 0.5 / max(PI * d * d * masking, 1e-20);
}

// The same, stretched along x. The vectors are in the frame of the brushing, and `alpha` is squared roughness.
float brushed_lobe(vec3 light, vec3 view, vec3 halfway, vec2 alpha) {
    vec3 stretch = vec3(alpha, 1.0), slope = halfway / stretch;
    float masking = light.z * length(view * stretch) + view.z * length(light * stretch);
    return 0.5 / max(PI * alpha.x * alpha.y * dot(slope, slope) * dot(slope, slope) * masking, 1e-12);
}

// Cloth: the distribution of Estevez and Kulla (2017), with the masking of Neubelt and Pettineo (2013).
float sheen_lobe(float n_l, float n_v, float n_h, float roughness) {
    float power = 1.0 / (roughness * roughness);
    return (2.0 + power) * pow(max(1.0 - n_h * n_h, 1e-6), 0.5 * power) / (8.0 * PI * max(n_l + n_v - n_l * n_v, 1e-4));
}

// The mean of cos(2π path / wavelength) as each of the eye's channels sees it. `path` is in nanometres.
vec3 interference(float path) {
    vec3 sum = vec3(0.0), total = vec3(0.0);
    [[unroll]] for (int i = 0; i < 14; i++) {
        float wavelength = 410.0 + 20.0 * float(i);
        // Three bells, mixed to approximate the sRGB matching functions.
        vec3 offset = (wavelength - vec3(604.0, 538.0, 452.0)) / vec3(30.0, 33.0, 23.0);
        vec3 response = mat3(1.0, -0.08, -0.01, -0.24, 1.0, -0.08, 0.06, -0.09, 1.0) * exp(-0.5 * offset * offset);
        sum += response * cos(2.0 * PI * path / wavelength);
        total += response;
    }
    // So few wavelengths would show false colours where real ones have long faded.
    return sum / total * exp(-path * path * path / 8e9);
}

// What a base that reflects `f0` reflects under a thin film: the first two terms of Airy's series (after Belcour and
// Barla, "A practical extension to microfacet theory for the modeling of varying iridescence", 2017).
vec3 thin_film(vec3 f0, float n_v, float ior, float thickness) {
    ior = mix(1.0, ior, smoothstep(0.0, 0.03, thickness));
    float inside = sqrt(max(1.0 - (1.0 - n_v * n_v) / (ior * ior), 0.0));
    float top = mix((ior - 1.0) * (ior - 1.0) / ((ior + 1.0) * (ior + 1.0)), 1.0, fifth(1.0 - n_v));
    vec3 root = sqrt(min(f0, 0.9999)), base_ior = (1.0 + root) / (1.0 - root);
    vec3 amplitude = (base_ior - ior) / (base_ior + ior);
    vec3 bottom = mix(amplitude * amplitude, vec3(1.0), fifth(1.0 - inside));
    vec3 bounce = clamp(top * bottom, 1e-5, 0.9999), through = (1.0 - top) * (1.0 - top) * bottom / (1.0 - bounce);
    // Reflection off a denser base turns the wave over.
    vec3 ratio = sqrt(bounce) * -sign(amplitude);
    float path = 2.0 * ior * thickness * inside;
    vec3 waves = ratio * (interference(path) + ratio * interference(2.0 * path));
    return clamp(top + through + 2.0 * (through - 1.0 + top) * waves, 0.0, 1.0);
}
