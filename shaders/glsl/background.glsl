// What shows where there is no geometry. The built-in backgrounds are display colours, so a window stays blue however
// far the meter opens for the room.

layout(set = 0, binding = 0) uniform LightingBlock { LightingRecord lighting; };
layout(set = 0, binding = 1) uniform samplerCube prefiltered;
layout(set = 0, binding = 6) uniform sampler2D ground_map;

// The share of each channel that a full shadow takes from a world's ground, on which the sky still shines.
const vec3 GROUND_SHADOW = vec3(0.80, 0.76, 0.67);
// The same for the studio's floor and for a plain colour.
const float FLOOR_SHADOW = 0.92;
// The ground has taken on most of its colour at one over this, in radians, below the horizon.
const float GROUND_FALLOFF = 11.0;
// How far it goes over to the colour of the sky in the picture's corners.
const float GROUND_VIGNETTE = 0.5;
// Cells of the coarsest noise in the clouds' height, and the octaves of finer noise.
const float CLOUD_SCALE = 1.1;
const int CLOUD_OCTAVES = 5;
// The most of the sky's colour that a cloud hides.
const float CLOUD_OPACITY = 0.8;

// How dark the ground is where a ray meets it.
float ground_shadow(vec3 eye, vec3 ray) {
    eye -= lighting.ground.xyz;
    if (lighting.ground.w == 0.0 || eye.y <= 0.0 || ray.y > -1e-4) return 0.0;
    vec2 spot = (eye.xz - ray.xz * (eye.y / ray.y)) / lighting.ground.w;
    return textureLod(ground_map, spot * 0.5 + 0.5, 0.0).r;
}

// The same on a background that may be laid over a page, where a shadow must not end at the picture's edge.
float contact_shadow(vec3 eye, vec3 ray, vec2 place) {
    const float FADE = 0.08;
    vec2 inside = smoothstep(0.0, FADE, min(place, 1.0 - place));
    return IS_PICTURE ? FLOOR_SHADOW * ground_shadow(eye, ray) * inside.x * inside.y : 0.0;
}

// From 0 a little above the middle of the picture, to about 1 in its corners.
float vignette(vec2 place) {
    vec2 offset = place - vec2(0.5, 0.42);
    return saturate(dot(offset, offset) * 1.7);
}

vec3 sky_gradient(vec3 ray) {
    float height = abs(ray.y);
    return mix(lighting.sky.horizon, ray.y > 0.0 ? lighting.sky.zenith : lighting.sky.ground, 1.25 * height / (height + 0.25));
}

float value_noise(vec2 at) {
    uvec4 cells = uvec4(ivec2(floor(at)).xyxy + ivec4(0, 0, 1, 1)) * uvec4(0x8da6b343u, 0xd8163841u, 0x8da6b343u, 0xd8163841u);
    uvec4 hashes = cells.xzxz ^ cells.yyww;
    vec4 corners = vec4((hashes ^ hashes >> 15) * 0x2c1b3c6du >> 8) / float(1 << 24);
    vec2 share = smoothstep(0.0, 1.0, fract(at)), rows = mix(corners.xz, corners.yw, share.x);
    return mix(rows.x, rows.y, share.y);
}

// Lays a flat layer of cloud over `sky`. It thins into the haze of the horizon.
vec3 clouded(vec3 sky, vec3 ray, vec3 glow) {
    vec2 at = ray.xz / (ray.y + 0.14) * CLOUD_SCALE;
    float noise = 0.0, weight = 0.5;
    [[unroll]] for (int octave = 0; octave < CLOUD_OCTAVES; octave++) {
        noise += weight * value_noise(at);
        at = mat2(1.7, 1.2, -1.2, 1.7) * at + 7.3;
        weight *= 0.5;
    }
    float depth = noise - mix(0.72, 0.15, lighting.sky.cloud_cover);
    vec3 cloud = vec3(largest(lighting.sky.horizon)) * 0.6 + lighting.sky.horizon * 0.5;
    cloud = cloud * mix(1.0, 0.72, smoothstep(0.12, 0.45, depth)) + glow;
    return mix(sky, cloud, CLOUD_OPACITY * smoothstep(0.0, 0.22, depth) * smoothstep(0.0, 0.16, ray.y));
}

// A final picture's sky, over a ground that fades into the horizon.
vec3 landscape(vec3 eye, vec3 ray, vec2 place) {
    float nearness = saturate(dot(ray, lighting.sun_direction.xyz) * 0.5 + 0.5);
    vec3 glow = lighting.sky.glow * (0.35 * pow(nearness, 5.0) + 0.65 * pow(nearness, 60.0));
    if (ray.y > 0.0) return min(clouded(sky_gradient(ray) + glow, ray, glow), 1.0);
    vec3 ground = mix(lighting.sky.ground, lighting.sky.zenith * 0.8, GROUND_VIGNETTE * vignette(place));
    ground = mix(ground, min(lighting.sky.horizon + glow, 1.0), exp(GROUND_FALLOFF * ray.y));
    return ground * (1.0 - GROUND_SHADOW * ground_shadow(eye, ray));
}

// The map, with the sun that was taken out of it.
vec3 mapped(vec3 ray) {
    float spread = lighting.sun_direction.w;
    float edge = length(ray - lighting.sun_direction.xyz) / max(spread, 1e-4);
    vec3 sun = lighting.sun_color.rgb / (PI * max(spread * spread, 1e-8)) * (1.0 - smoothstep(0.9, 1.1, edge));
    return textureLod(prefiltered, ray, 0.0).rgb + sun;
}

// `place` runs from 0 to 1 over the whole picture.
vec3 background(vec3 eye, vec3 ray, vec2 place, float gain) {
    if (BACKGROUND == BACKGROUND_COLOR) return post.background.rgb * (1.0 - contact_shadow(eye, ray, place));
    if (BACKGROUND == BACKGROUND_MAP) return tonemap(mapped(ray) * gain);
    if (BACKGROUND == BACKGROUND_SKY) return IS_PICTURE ? landscape(eye, ray, place) : sky_gradient(ray);
    vec3 sweep = post.background.rgb * mix(vec3(1.0), vec3(0.66, 0.675, 0.71), vignette(place));
    return sweep * (1.0 - FLOOR_SHADOW * ground_shadow(eye, ray));
}
