// The path tracer: adds one path for each pixel to the film. Each vertex samples every kind of light, and weighs that
// against what the path itself hits (Veach and Guibas, "Optimally combining sampling techniques", 1995).
#include "hit.glsl"
#include "film.glsl"
#include "sequence.glsl"
#include "scatter.glsl"
#include "light_sampling.glsl"
#include "path_rays.glsl"

layout(local_size_x = GROUP_SIDE, local_size_y = GROUP_SIDE) in;

// Surfaces that a path may meet, those that it passes through included.
const int MAX_STEPS = 64;
// The roughness of a mirror. A smoother lobe would be lost to rounding.
const float MIRROR = 0.045;
// A lobe up to this rough shows a picture, so the denoiser is guided by what lies beyond it.
const float SHARP = 0.12;
// It does not if the diffuse lobe has more than this chance.
const float MATTE = 0.3;
// Glass is clear if a path has more than this chance of passing through it.
const float CLEAR = 0.55;
// After a rougher bounce than this, glass no longer bends light, and no lobe is smoother. That keeps caustics, which
// few paths find, from leaving specks.
const float ROUGH = 0.35;
// The most that light which has bounced may add to a sample, as displayed.
const float MAX_BOUNCED = 12.0;
// A path that carries less than this is ended at random.
const float ROULETTE = 0.25;
// Textures are filtered over this share of a pixel. Its samples do the rest.
const float TEXTURE_FOOTPRINT = 0.4;
// A group of pixels stops once the root mean square of their errors is under this share of the display's range.
const float TARGET_ERROR = 0.012;
// It does so only at multiples of this many samples, which are evenly spread.
const uint SAMPLE_RUN = 4u;

// What one path adds to the film.
struct Sample {
    vec3 sun;
    vec3 rest;
    vec3 glow;
    vec3 unlit;
    vec3 albedo;
    vec3 normal;
    float coverage;
    float nearness;
};

struct Path {
    vec3 throughput;
    vec3 absorption;  // of the volume that it is in
    float density;    // with which its ray was chosen; zero if no light sample could have found the same
    float traveled;   // since then
    float roughness;  // the roughest lobe so far
    float layer_choice;
    uint bounces;
    bool is_inside;
    bool is_guided;   // it has met the surface that the denoiser goes by
    bool awaits_arrival;
};

Sample found;

// The power heuristic.
float weight_against(float density, float other) {
    float ratio = other / max(density, 1e-20);
    return density > 0.0 ? 1.0 / (1.0 + ratio * ratio) : 1.0;
}

// `surfaces` is the number that the light has bounced off on its way to the eye.
void add_light(Path walk, vec3 light, uint surfaces) {
    light *= walk.throughput;
    if (surfaces > 1u) light *= min(MAX_BOUNCED / (path.gain * max(largest(light), 1e-20)), 1.0);
    if (walk.is_guided) found.rest += light; else found.glow += light;
}

// The first ray that has bounced diffusely ends after `reach`. As `Ambient` and `Bounce` in
// renderer/src/transport/sources.rs.
void arrive(inout Path walk, float reach) {
    if (!walk.awaits_arrival) return;
    walk.awaits_arrival = false;
    add_light(walk, path.fill * (1.0 + 0.5 * direction.y) * (1.0 - exp(-reach / path.fill_reach)), 1u);
    float farness = 1.0 + min(reach / path.contact_reach, 1e6);
    walk.throughput *= 1.0 - path.contact / (farness * farness);
}

vec3 bounce_color(vec3 albedo) {
    return mix(vec3(dot(albedo, LUMA)), albedo, path.bounce_saturation) * path.bounce_strength;
}

void leave_scene(Path walk) {
    arrive(walk, FAR);
    vec3 toward = unit(direction), sky = ambient_specular(toward, 0.0);
    if (ray_kind == RAY_CAMERA && (lighting.shows_environment == 0u || found.nearness == 0.0)) {
        // The background shows, through any glass. Blending can show it only untinted.
        float clear = min(walk.throughput.r, min(walk.throughput.g, walk.throughput.b));
        found.coverage -= clear;
        walk.throughput -= clear;
    }
    add_light(walk, sky * weight_against(walk.density, sky_density(toward)), walk.bounces);
}

// Adds what each kind of light gives a vertex directly.
void gather_lights(Path walk, Hit hit, Surface surface, Point p, Shares shares, Lobes lobes, float smoothest, bool is_guide) {
    vec3 origin = off_surface(surface, p.face);
    float height = walk.bounces == 0u && dot(surface.normal, p.face) > 0.0 ? bulge(hit, surface) : 0.0;
    for (uint kind = 0u; kind < LIGHT_KINDS; kind++) {
        vec2 choices = next_pair();
        LightSample light = sample_light(kind, origin, p.normal, choices, next_pair());
        if (light.reach <= 0.0) continue;
        vec3 given = light.irradiance * direct(p, shares, light.toward, max(light.smoothest, smoothest));
        if (light.density > 0.0) given *= weight_against(light.density, scatter_density(p, lobes, light.toward, smoothest));
        if (!(largest(given) > 0.0)) continue;

        float grazing = saturate(1.0 - 2.0 * dot(p.unmapped, light.toward));
        given *= unshadowed(origin + p.unmapped * (height * grazing), light.toward, light.reach);
        take_material(hit);
        if (kind == LIGHT_SUN && is_guide) found.sun += given * walk.throughput; else add_light(walk, given, walk.bounces + 1u);
    }
}

// A shading normal may face away from the eye, where no lobe has a direction to choose.
vec3 facing_eye(vec3 normal, vec3 view) {
    return unit(normal + view * max(0.02 - dot(normal, view), 0.0));
}

// Carries on along `toward`, on the side of the face that `side` points to.
void leave_surface(Surface surface, vec3 side, vec3 toward, uint kind, float roughness) {
    // A shading normal may send a ray into its own face.
    toward = unit(toward - side * (2.0 * min(dot(side, toward), 0.0)));
    float pixel = length(lighting.picture.down.xyz) / lighting.height;
    aim(kind, off_surface(surface, side), toward, max(BOUNCE_SPREAD * roughness * roughness, pixel));
}

// Sends a path on from a lit surface. False if it ends there.
bool scatter(inout Path walk, Hit hit, Surface surface, Point p, bool back) {
    Shares shares = shares_of(p);
    Lobes lobes = lobes_of(p, shares);
    uint kind = ray_kind;
    vec3 incoming = direction;
    vec2 choices = next_pair(), pair = next_pair();
    bool is_volume = has(FEATURE_TRANSMISSION) && MATERIAL.thickness > 0.0;
    if (is_volume && back && walk.is_inside) {
        vec3 toward = walk.roughness > ROUGH ? incoming : through_boundary(p, true, kind == RAY_CAMERA ? 1.0 : choices.x, pair);
        walk.is_inside = dot(toward, p.normal) > 0.0;
        leave_surface(surface, walk.is_inside ? p.face : -p.face, toward, kind, walk.roughness);
        return true;
    }

    float smoothest = walk.roughness > ROUGH ? ROUGH : MIRROR;
    bool is_guide = !walk.is_guided && (lobes.diffuse > MATTE || p.roughness > SHARP);
    if (is_guide) {
        found.albedo = walk.throughput * (shares.body + shares.reflected * shares.rebound + p.sheen * shares.sheen);
        found.normal = p.normal;
        walk.is_guided = true;
    }
    if (has(FEATURE_TRANSMISSION) && !walk.is_guided && lobes.transmitted > CLEAR) {
        // No denoiser hides the grain of a choice here. So exactly one of each run of samples is reflected at the
        // first surface, and none at those behind it.
        float reflecting = walk.traveled == hit.depth && kind == RAY_CAMERA ? 1.0 / float(SAMPLE_RUN) : 0.0;
        float factor = reflecting / max(1.0 - lobes.transmitted, 1e-6);
        lobes = Lobes(lobes.diffuse * factor, lobes.specular * factor, lobes.coat * factor, 1.0 - reflecting);
    }
    if (lobes.transmitted < 1.0) gather_lights(walk, hit, surface, p, shares, lobes, smoothest, is_guide);

    if (has(FEATURE_TRANSMISSION) && choices.x >= 1.0 - lobes.transmitted) {
        walk.throughput *= transmittance(p, shares) / lobes.transmitted;
        walk.is_inside = is_volume && !back;
        walk.absorption = MATERIAL.absorption * lighting.unit;
        vec3 toward = is_volume ? through_boundary(p, false, 0.0, pair) : through_wall(p, pair);
        leave_surface(surface, -p.face, walk.roughness > ROUGH ? incoming : toward, kind, max(walk.roughness, p.roughness));
        return true;
    }

    float roughness;
    vec3 toward = reflected(p, lobes, choices.x, pair, smoothest, roughness);
    walk.density = scatter_density(p, lobes, toward, smoothest);
    walk.throughput *= direct(p, shares, toward, smoothest) / max(walk.density, 1e-20);
    walk.awaits_arrival = roughness > ROUGH && walk.roughness <= ROUGH;
    walk.roughness = max(walk.roughness, roughness);
    walk.traveled = 0.0;
    walk.bounces += uint(walk.roughness > ROUGH);
    leave_surface(surface, p.face, toward, RAY_BOUNCE, walk.roughness);

    float survival = walk.bounces > 1u ? min(largest(walk.throughput) / ROULETTE, 1.0) : float(largest(walk.throughput) > 0.0);
    walk.throughput /= max(survival, 1e-20);
    return choices.y < survival;
}

void trace_path() {
    Path walk = Path(vec3(1.0), vec3(0.0), 0.0, 0.0, 0.0, next_pair().x, 0u, false, false, false);
    Hit hit = Hit(scene.near, NONE, NONE);
    for (int step = 0; step < MAX_STEPS; step++) {
        hit = next_hit(eye, direction, hit, FAR, ray_kind == RAY_CAMERA && !walk.is_inside ? CULLS_BACKS : 0u);
        if (hit.instance == NONE) {
            leave_scene(walk);
            break;
        }
        take_material(hit);
        bool back;
        Surface surface = surface_at(hit, back);
        read_texels(surface);
        vec4 base = base_color(surface);

        // One number decides at every blended layer, so that their shares stay evenly spread over the samples.
        float cover = is_cut_away(surface, back) ? 0.0 : opacity(base.a);
        if (walk.layer_choice >= cover) {
            walk.layer_choice = min((walk.layer_choice - cover) / (1.0 - cover), 0.9999999);
            continue;
        }
        walk.layer_choice /= cover;
        walk.traveled += hit.depth;
        if (walk.is_inside) walk.throughput *= exp(-walk.absorption * hit.depth);
        arrive(walk, hit.depth);
        if (found.nearness == 0.0) found.nearness = 1.0 / hit.depth;

        if (has(FEATURE_UNLIT)) {
            // It shows as it is, and so gives the light that would look like that.
            if (ray_kind == RAY_CAMERA && !walk.is_guided) found.unlit = walk.throughput * base.rgb;
            else add_light(walk, base.rgb * path.unlit_radiance, walk.bounces);
            break;
        }
        // Light meets one-sided faces from behind too.
        if (back) hit_features |= FEATURE_DOUBLE_SIDED;
        Point p = point_of(surface, walk.bounces > 0u ? bounce_color(base.rgb) : base.rgb);
        p.normal = facing_eye(p.normal, p.view);
        p.coat_normal = facing_eye(p.coat_normal, p.view);
        p.n_v = saturate(dot(p.normal, p.view));

        float as_light = emitter_density(dot(MATERIAL.emissive, LUMA), walk.traveled, dot(p.face, p.view));
        add_light(walk, emitted(p) * weight_against(walk.density, as_light), walk.bounces);
        if (walk.bounces > DIFFUSE_BOUNCES || !scatter(walk, hit, surface, p, back)) break;
        hit = Hit(0.0, NONE, NONE);
    }
}

shared uint group_error;

// Whether the pixels of this group need no more samples. Every one of its threads calls this.
bool is_converged(ivec2 pixel) {
    const float STEPS = 1e6;
    if (gl_LocalInvocationIndex == 0u) group_error = 0u;
    barrier();
    if (is_on_film(pixel)) {
        float count = load(pixel, FILM_GLOW).a, scale = dot(load(pixel, FILM_ALBEDO).rgb, LUMA) / count * path.gain;
        vec4 light = demodulated(pixel, FILM_SUN) + demodulated(pixel, FILM_REST) * vec4(path.lift_gain.xxx, path.lift_gain * path.lift_gain);
        // The display's response is about the root of the light.
        float squared_error = light.a * scale * scale / (4.0 * dot(light.rgb, LUMA) * scale + 0.02);
        atomicAdd(group_error, uint(min(squared_error, 1.0) * STEPS));
    }
    barrier();
    return float(group_error) < TARGET_ERROR * TARGET_ERROR * STEPS * float(GROUP_SIDE * GROUP_SIDE);
}

void accumulate(ivec2 pixel, uint layer, vec4 value) {
    // One path that went wrong must not spoil its pixel, and then all that the denoiser reaches from there.
    value = mix(vec4(0.0), value, lessThan(abs(value), vec4(1e30)));
    store(pixel, layer, scene.sample_index == 0u ? value : load(pixel, layer) + value);
}

void main() {
    ivec2 pixel = ivec2(gl_GlobalInvocationID.xy);
    bool may_stop = scene.sample_index >= path.min_samples && scene.sample_index % SAMPLE_RUN == 0u;
    if (may_stop && is_converged(pixel) || !is_on_film(pixel)) return;
    if (scene.sample_index > 0u && load(pixel, FILM_GLOW).a < float(scene.sample_index)) return;

    start_sequence(uvec2(pixel) + path.first_pixel, scene.sample_index, path.sample_bits);
    ViewRecord view = views[0];
    vec2 place = (vec2(pixel) + next_pair()) / vec2(scene.size);
    ray_kind = RAY_CAMERA;
    eye = view.eye.xyz;
    direction = view.corner.xyz + place.x * view.across.xyz + place.y * view.down.xyz;
    across = view.across.xyz * (TEXTURE_FOOTPRINT / float(scene.size.x));
    down = view.down.xyz * (TEXTURE_FOOTPRINT / float(scene.size.y));

    found = Sample(vec3(0.0), vec3(0.0), vec3(0.0), vec3(0.0), vec3(0.0), vec3(0.0), 1.0, 0.0);
    trace_path();

    vec3 albedo = max(found.albedo, MIN_ALBEDO * found.coverage);
    vec2 on_white = vec2(dot(found.sun / max(albedo, MIN_ALBEDO), LUMA), dot(found.rest / max(albedo, MIN_ALBEDO), LUMA));
    accumulate(pixel, FILM_SUN, vec4(found.sun, on_white.x * on_white.x));
    accumulate(pixel, FILM_REST, vec4(found.rest, on_white.y * on_white.y));
    accumulate(pixel, FILM_ALBEDO, vec4(albedo, found.coverage));
    accumulate(pixel, FILM_GUIDE, vec4(found.normal, found.nearness));
    accumulate(pixel, FILM_GLOW, vec4(found.glow, 1.0));
    accumulate(pixel, FILM_UNLIT, vec4(found.unlit, found.nearness > 0.0));
}
