// What the C examples share: error handling, a small level, and a picture file.
#include <belvedere.h>
#include <stdio.h>
#include <stdlib.h>

#define CHECK(call)                                           \
    do {                                                      \
        if ((call) != BV_OK) {                                \
            fprintf(stderr, "%s: %s\n", #call, bv_message()); \
            exit(1);                                          \
        }                                                     \
    } while (0)

// A box that stands on (x, y, z). Columns come one after another, so the translation is in elements 12 to 14.
static inline BvInstanceDesc box_at(uint32_t mesh, double x, double y, double z, double width, double height,
                                    double depth) {
    return (BvInstanceDesc){
        .size = sizeof(BvInstanceDesc),
        .mesh = mesh,
        .transform = {width, 0, 0, 0, 0, height, 0, 0, 0, 0, depth, 0, x, y, z, 1},
    };
}

// A unit cube of one linear colour, standing on the origin.
static inline uint32_t add_cube(BvBuilder *builder, float red, float green, float blue) {
    static const float corners[8][3] = {{-.5f, 0, -.5f}, {.5f, 0, -.5f}, {-.5f, 1, -.5f}, {.5f, 1, -.5f},
                                        {-.5f, 0, .5f},  {.5f, 0, .5f},  {-.5f, 1, .5f},  {.5f, 1, .5f}};
    static const uint32_t indices[36] = {0, 2, 1, 1, 2, 3, 4, 5, 6, 5, 7, 6, 0, 1, 4, 1, 5, 4,
                                         2, 6, 3, 3, 6, 7, 0, 4, 2, 2, 4, 6, 1, 3, 5, 3, 7, 5};
    BvMaterialDesc material = {.size = sizeof material, .base_color = {red, green, blue, 1}, .smoothness = 0.3};
    BvMeshDesc mesh = {
        .size = sizeof mesh, .vertex_count = 8, .positions = {.data = corners}, .indices = indices, .index_count = 36};
    uint32_t id;
    CHECK(bv_builder_add_material(builder, &material, &mesh.material));
    CHECK(bv_builder_add_mesh(builder, &mesh, &id));
    return id;
}

// Grass, as mesh 1 and instance 1, with towers round a square. Mesh 2 is the first kind of tower.
static inline BvBuilder *build_town(BvContext *context) {
    BvBuilder *builder;
    CHECK(bv_builder_create(context, &builder));
    BvInstanceDesc ground = box_at(add_cube(builder, .15f, .35f, .08f), 0, -1, 0, 44, 1, 44);
    CHECK(bv_builder_add_instance(builder, &ground, NULL));
    uint32_t walls[3];
    walls[0] = add_cube(builder, .7f, .15f, .08f);
    walls[1] = add_cube(builder, .8f, .65f, .4f);
    walls[2] = add_cube(builder, .12f, .25f, .55f);
    for (int i = 0; i < 49; i++) {
        int x = (i % 7 - 3) * 6, z = (i / 7 - 3) * 6;
        if (abs(x) + abs(z) <= 6) continue;
        BvInstanceDesc tower = box_at(walls[i % 3], x, 0, z, 2 + i % 2, 2 + i * 5 % 7, 3);
        CHECK(bv_builder_add_instance(builder, &tower, NULL));
    }
    return builder;
}

static inline void write_ppm(const char *path, const uint8_t *rgba, uint32_t width, uint32_t height) {
    FILE *file = fopen(path, "wb");
    if (!file) {
        perror(path);
        exit(1);
    }
    fprintf(file, "P6 %u %u 255\n", width, height);
    for (size_t i = 0; i < (size_t)width * height; i++) fwrite(rgba + 4 * i, 1, 3, file);
    fclose(file);
    puts(path);
}
