// Chooses points on lights by their importance: the sun, the lamps, the emitting triangles and the environment.

layout(set = 3, binding = 2) readonly buffer Lamps { LightRecord lamps[]; };
layout(set = 3, binding = 3) readonly buffer Emitters { EmitterRecord emitters[]; };
// For each cell of the environment, in rows of equal area from the top: the chance that it or an earlier one is chosen.
layout(set = 3, binding = 4) readonly buffer SkyCells { float sky_cells[]; };

const uint LIGHT_SUN = 0u, LIGHT_LAMP = 1u, LIGHT_EMITTER = 2u, LIGHT_SKY = 3u, LIGHT_KINDS = 4u;
const uint SKY_COLUMNS = 2u * SKY_ROWS, SKY_CELLS = SKY_ROWS * SKY_COLUMNS;

struct LightSample {
    vec3 toward;
    float reach;
    vec3 irradiance;  // on a surface that faces it, over the chance of this sample
    float density;    // over solid angle, for multiple importance sampling; zero for a light that no path can hit
    float smoothest;
};

const LightSample NO_LIGHT = LightSample(vec3(0.0, 1.0, 0.0), 0.0, vec3(0.0), 0.0, 0.0);

LightSample sample_sun(vec2 pair) {
    vec3 toward = unit(frame_round(lighting.sun_direction.xyz) * vec3(on_disc(pair) * lighting.sun_direction.w, 1.0));
    return LightSample(toward, FAR, lighting.sun_color.rgb, 0.0, SMOOTHEST);
}

// One of a few evenly spaced candidates, by its light on this point (Talbot, Cline and Egbert, "Importance resampling
// for global illumination", 2005).
LightSample sample_lamp(vec3 position, vec3 normal, vec2 choices, vec2 pair) {
    uint stride = (path.lamp_count + LAMP_CANDIDATES - 1u) / LAMP_CANDIDATES, chosen = NONE;
    float total = 0.0, chosen_weight = 0.0, choice = choices.x;
    vec3 toward;
    for (uint i = uint(choices.y * float(stride)); i < path.lamp_count; i += stride) {
        float weight = dot(lamplight(lamps[i], position, toward), LUMA) * saturate(dot(normal, toward));
        total += weight;
        float chance = weight > 0.0 ? weight / total : 0.0;
        if (choice < chance) {
            chosen = i;
            chosen_weight = weight;
        }
        choice = min(choice < chance ? choice / chance : (choice - chance) / (1.0 - chance), 0.9999999);
    }
    if (chosen == NONE) return NO_LIGHT;

    LightRecord lamp = lamps[chosen];
    vec3 irradiance = lamplight(lamp, position, toward) * (total / chosen_weight * float(stride));
    if (lamp.inverse_range < 0.0) return LightSample(toward, FAR, irradiance, 0.0, SMOOTHEST);
    vec3 offset = lamp.position + frame_round(toward) * vec3(on_disc(pair) * lamp.radius, 0.0) - position;
    return LightSample(unit(offset), length(offset) - lamp.clearance, irradiance, 0.0, smoothest_under(lamp, position));
}

// What multiple importance sampling takes for the density of an emitter's point.
float emitter_density(float strength, float reach, float cosine) {
    return path.emitter_count == 0u ? 0.0 : strength / path.emitted_power * reach * reach / max(abs(cosine), 1e-6);
}

LightSample sample_emitter(vec3 position, float choice, vec2 pair) {
    uint low = 0u, high = path.emitter_count - 1u;
    while (low < high) {
        uint middle = (low + high) / 2u;
        if (emitters[middle].cumulative > choice) high = middle; else low = middle + 1u;
    }
    EmitterRecord emitter = emitters[low];
    pair = pair.x + pair.y > 1.0 ? 1.0 - pair : pair;
    vec3 offset = emitter.corner + emitter.to_second * pair.x + emitter.to_third * pair.y - position, toward = unit(offset);
    float reach = length(offset), cosine = abs(dot(unit(cross(emitter.to_second, emitter.to_third)), toward));
    vec3 irradiance = emitter.radiance * (cosine / max(emitter.density * reach * reach, 1e-20));
    // The ray stops short of the emitter itself.
    return LightSample(toward, reach * 0.998, irradiance, max(emitter_density(emitter.strength, reach, cosine), 1e-20), 0.0);
}

float sky_chance(uint cell) {
    return sky_cells[cell] - (cell == 0u ? 0.0 : sky_cells[cell - 1u]);
}

float sky_density(vec3 toward) {
    if (path.samples_sky == 0u) return 0.0;
    vec2 place = vec2(0.5 + atan(toward.z, toward.x) / (2.0 * PI), 0.5 - 0.5 * toward.y);
    uvec2 cell = min(uvec2(max(place, 0.0) * vec2(SKY_COLUMNS, SKY_ROWS)), uvec2(SKY_COLUMNS, SKY_ROWS) - 1u);
    return sky_chance(cell.y * SKY_COLUMNS + cell.x) * float(SKY_CELLS) / (4.0 * PI);
}

LightSample sample_sky(float choice, vec2 pair) {
    uint cell = 0u;
    for (uint step = SKY_CELLS / 2u; step > 0u; step /= 2u) cell += sky_cells[cell + step - 1u] > choice ? 0u : step;
    vec2 place = (vec2(cell % SKY_COLUMNS, cell / SKY_COLUMNS) + pair) / vec2(SKY_COLUMNS, SKY_ROWS);
    float height = 1.0 - 2.0 * place.y, azimuth = (place.x - 0.5) * 2.0 * PI, level = sqrt(saturate(1.0 - height * height));
    vec3 toward = vec3(level * cos(azimuth), height, level * sin(azimuth));
    float density = max(sky_chance(cell) * float(SKY_CELLS) / (4.0 * PI), 1e-20);
    return LightSample(toward, FAR, ambient_specular(toward, 0.0) / density, density, 0.0);
}

LightSample sample_light(uint kind, vec3 position, vec3 normal, vec2 choices, vec2 pair) {
    if (kind == LIGHT_SUN && has(FEATURE_SUN)) return sample_sun(pair);
    if (kind == LIGHT_LAMP && path.lamp_count > 0u) return sample_lamp(position, normal, choices, pair);
    if (kind == LIGHT_EMITTER && path.emitter_count > 0u) return sample_emitter(position, choices.x, pair);
    if (kind == LIGHT_SKY && path.samples_sky != 0u) return sample_sky(choices.x, pair);
    return NO_LIGHT;
}
