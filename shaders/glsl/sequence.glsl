// A path's random numbers: pairs from a shuffled and scrambled Sobol sequence (Burley, "Practical hash-based Owen
// scrambling", 2020). Neighbouring pixels take neighbouring runs of it, so their errors cancel under a filter (Ahmed
// and Wonka, "Screen-space blue-noise diffusion of Monte Carlo sampling error via hierarchical ordering of pixels",
// 2020).

uint sequence_index;
uint sequence_dimension;

uint hash(uint x) {
    x = (x ^ x >> 16) * 0x7feb352du;
    x = (x ^ x >> 15) * 0x846ca68bu;
    return x ^ x >> 16;
}

// Flips each bit by a hash of those below it.
uint scramble_upward(uint x, uint seed) {
    x ^= x * 0x3d20adeau;
    x = (x + seed) * (seed >> 16 | 1u);
    x ^= x * 0x05526c56u;
    return x ^ x * 0x53a22864u;
}

uint spread_bits(uint x) {
    x = (x | x << 8) & 0x00ff00ffu;
    x = (x | x << 4) & 0x0f0f0f0fu;
    x = (x | x << 2) & 0x33333333u;
    return (x | x << 1) & 0x55555555u;
}

void start_sequence(uvec2 pixel, uint sample_index, uint sample_bits) {
    sequence_index = (spread_bits(pixel.x) | spread_bits(pixel.y) << 1) << sample_bits | sample_index;
    sequence_dimension = 0u;
}

vec2 next_pair() {
    uint seed = hash(++sequence_dimension);
    uint index = bitfieldReverse(scramble_upward(bitfieldReverse(sequence_index), seed));
    // With its bits reversed, Sobol's first dimension is the index, and its second is that times Pascal's triangle.
    uint second = index;
    second ^= second >> 1 & 0x55555555u;
    second ^= second >> 2 & 0x33333333u;
    second ^= second >> 4 & 0x0f0f0f0fu;
    second ^= second >> 8 & 0x00ff00ffu;
    second ^= second >> 16;
    uvec2 pair = bitfieldReverse(uvec2(scramble_upward(index, hash(seed)), scramble_upward(second, hash(seed + 1u))));
    return vec2(pair >> 8) / float(1 << 24);
}

// Two unit vectors that make a right-handed frame with `z` (Duff and others, "Building an orthonormal basis,
// revisited", 2017).
mat3 frame_round(vec3 z) {
    float side = z.z < 0.0 ? -1.0 : 1.0, a = -1.0 / (side + z.z), b = z.x * z.y * a;
    return mat3(vec3(1.0 + side * z.x * z.x * a, side * b, -side * z.x), vec3(b, side + z.y * z.y * a, -z.y), z);
}

vec2 on_disc(vec2 pair) {
    return vec2(cos(2.0 * PI * pair.y), sin(2.0 * PI * pair.y)) * sqrt(pair.x);
}
