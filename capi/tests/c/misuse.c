// Every wrong call is refused with its cause, and leaves its handles usable.
#include "test.h"

static void null_handles(void) {
    BvContext *context = (BvContext *)1;
    BvBuilder *builder;
    BvScene *scene;
    BvScorer *scorer;
    BvJob *job;
    BvTiles *tiles;
    uint32_t id = 7;
    uint64_t number;
    int32_t done;
    ASSERT(bv_abi_version() == BV_ABI_VERSION && strchr(bv_version(), '.') && !*bv_message());
    MISUSE(bv_context_create(NULL, NULL), "null");
    MISUSE(bv_context_create(DESC(BvContextDesc, .flags = 64), &context), "unknown bit");
    ASSERT(context == NULL);
    MISUSE(bv_context_create(DESC(BvContextDesc, .vulkan = DESC(BvVulkan, .queue_family = 0)), &context), "null");
    MISUSE(bv_context_create(DESC(BvContextDesc, .device = "no such card"), &context), "no device");
    MISUSE(bv_vulkan_requirements(NULL, NULL, NULL, NULL, DESC(BvRequirements, .queue_family = 0)), "null");
    MISUSE(bv_scorer_create(NULL, NULL, &scorer), "null");
    MISUSE(bv_builder_create(NULL, &builder), "null");
    MISUSE(bv_builder_add_texture(NULL, NULL, &id), "null");
    ASSERT(id == 0);
    MISUSE(bv_builder_add_material(NULL, NULL, NULL), "null");
    MISUSE(bv_builder_add_mesh(NULL, NULL, NULL), "null");
    MISUSE(bv_builder_add_instance(NULL, NULL, NULL), "null");
    MISUSE(bv_builder_add_light(NULL, NULL), "null");
    MISUSE(bv_scene_create(NULL, NULL, &scene), "null");
    MISUSE(bv_scene_load(NULL, NULL, NULL, &scene), "null");
    MISUSE(bv_scene_info(NULL, NULL), "null");
    MISUSE(bv_scene_add_instance(NULL, NULL, NULL), "null");
    MISUSE(bv_scene_get_instance(NULL, 1, NULL), "null");
    MISUSE(bv_scene_set_instance(NULL, 1, NULL), "null");
    MISUSE(bv_scene_remove_instance(NULL, 1), "null");
    MISUSE(bv_job_shoot(NULL, NULL, NULL, &job), "null");
    MISUSE(bv_job_direct(NULL, NULL, NULL, &job), "null");
    MISUSE(bv_job_step(NULL, 0, &done), "null");
    MISUSE(bv_job_finish(NULL), "null");
    MISUSE(bv_job_cancel(NULL), "null");
    MISUSE(bv_job_shot(NULL, 0, NULL), "null");
    MISUSE(bv_job_ask(NULL, NULL, 0, &id), "null");
    MISUSE(bv_job_tell(NULL, 0, NULL), "null");
    MISUSE(bv_job_tell_exported(NULL, NULL, 0, NULL), "null");
    MISUSE(bv_job_batches_read(NULL, &number), "null");
    MISUSE(bv_tiles_create(NULL, NULL, &tiles), "null");
    MISUSE(bv_tiles_submit(NULL, NULL, NULL), "null");
    MISUSE(bv_tiles_oldest(NULL, 0, NULL), "null");
    MISUSE(bv_tiles_release(NULL), "null");
    MISUSE(bv_tiles_export(NULL, NULL), "null");
    ASSERT(bv_job_shot_count(NULL) == 0 && bv_scorer_tile_size(NULL) == 0);
    bv_context_destroy(NULL), bv_builder_destroy(NULL), bv_scene_destroy(NULL);
    bv_scorer_destroy(NULL), bv_job_destroy(NULL), bv_tiles_destroy(NULL);
}

// On the heap, where a read or a write past the size is caught.
static void struct_sizes(BvBuilder *builder, BvScene *scene) {
    size_t wrong[] = {0, sizeof(void *), sizeof(BvMaterialDesc) + 1, 1 << 20, (size_t)-8};
    for (int i = 0; i < 5; i++) {
        MISUSE(bv_builder_add_material(builder, &(BvMaterialDesc){.size = wrong[i]}, NULL), "sizeof(BvMaterialDesc)");
    }
    size_t *cut = calloc(1, 16), *newer = calloc(1, sizeof(BvMaterialDesc) + 8);
    *cut = 16, *newer = sizeof(BvMaterialDesc) + 8;
    MISUSE(bv_builder_add_material(builder, (void *)cut, NULL), "sizeof");
    CHECK(bv_builder_add_material(builder, (void *)newer, NULL));
    newer[sizeof(BvMaterialDesc) / 8] = 1;
    MISUSE(bv_builder_add_material(builder, (void *)newer, NULL), "this release");
    MISUSE(bv_scene_info(scene, (void *)cut), "sizeof(BvSceneInfo)");
    CHECK(bv_scene_info(scene, (void *)newer));
    ASSERT(*newer == sizeof(BvMaterialDesc) + 8 && ((BvSceneInfo *)newer)->bounds.min[0] == -22);
    free(cut), free(newer);
}

static void scene_parts(BvContext *context, BvBuilder *builder) {
    float corners[9] = {0, 0, 0, 1, 0, 0, 0, 1, 0};
    uint32_t beyond[3] = {0, 1, 3}, id;
    uint8_t texel[4] = {0};
    BvScene *scene;
#define MESH(...) bv_builder_add_mesh(builder, DESC(BvMeshDesc, .positions.data = corners, __VA_ARGS__), &id)
    MISUSE(bv_builder_add_mesh(builder, NULL, &id), "null");
    MISUSE(MESH(.vertex_count = 3, .indices = beyond, .index_count = 3), "index 3 is out of range");
    MISUSE(MESH(.vertex_count = 3, .index_count = 3), "null");
    MISUSE(MESH(.vertex_count = 2), "multiple of 3");
    MISUSE(MESH(.vertex_count = 3, .positions.stride = 8), "stride");
    MISUSE(MESH(.vertex_count = 3, .material = 99), "no material 99");
    MISUSE(MESH(.vertex_count = 3, .topology = 3), "topology");
    FAILS(MESH(.vertex_count = (size_t)-1), BV_ERROR_INPUT, "limit");
    FAILS(MESH(.vertex_count = 3, .indices = beyond, .index_count = (size_t)1 << 62), BV_ERROR_INPUT, "limit");
    CHECK(MESH(.vertex_count = 3));
    ASSERT(id == 1);
#define TEXTURE(...) bv_builder_add_texture(builder, DESC(BvImage, __VA_ARGS__), NULL)
    MISUSE(TEXTURE(.width = 1, .height = 1), "null");
    MISUSE(TEXTURE(.pixels = texel, .width = 0, .height = 1), "side");
    MISUSE(TEXTURE(.pixels = texel, .width = ~0u, .height = ~0u), "side");
    MISUSE(TEXTURE(.pixels = texel, .width = 1, .height = 1, .row_pitch = 3), "pitch");
    MISUSE(TEXTURE(.pixels = texel, .width = 1, .height = 9, .row_pitch = (size_t)-4), "pitch");
    MISUSE(TEXTURE(.pixels = texel, .width = 1, .height = 1, .format = 9), "format");
    MISUSE(bv_builder_add_material(builder, DESC(BvMaterialDesc, .normal_texture.texture = 1), NULL), "no texture 1");
    MISUSE(bv_builder_add_material(builder, DESC(BvMaterialDesc, .metallic = NAN), NULL), "from 0 to 1");
    MISUSE(bv_builder_add_material(builder, DESC(BvMaterialDesc, .anisotropy_texture.texture = 9), NULL), "no texture 9");
    // A program of the first release has a shorter struct, and nothing past it is read.
    size_t *first = calloc(1, 200);
    *first = 200;
    CHECK(bv_builder_add_material(builder, (void *)first, NULL));
    free(first);

    const float splat[] = {0, 0, 0, 1, 1, 1, 1};
    BvSplatsDesc splats = {.size = sizeof splats, .count = 1, .positions.data = splat, .scales.data = splat + 3};
    MISUSE(bv_builder_add_splats(builder, &splats, NULL), "null");
    splats.rotations.data = splat, splats.colors.data = splat + 3;
    CHECK(bv_builder_add_splats(builder, &splats, NULL));
    splats.coefficient_count = 4;
    MISUSE(bv_builder_add_splats(builder, &splats, NULL), "0, 3, 8 or 15");
    MISUSE(bv_builder_add_light(builder, DESC(BvLightDesc, .range = -1)), "not negative");
#define INSTANCE(...) bv_builder_add_instance(builder, DESC(BvInstanceDesc, __VA_ARGS__), NULL)
    MISUSE(INSTANCE(.mesh = 0), "no mesh 0");
    MISUSE(INSTANCE(.mesh = 3), "no mesh 3");
    MISUSE(INSTANCE(.mesh = 1, .role = 4), "role");
    MISUSE(INSTANCE(.mesh = 1, .transform = {1, 0, 0, 5, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1}), "elements 12 to 14");
    MISUSE(bv_scene_create(builder, DESC(BvSceneDesc, .mode = 3), &scene), "mode");
    FAILS(bv_scene_create(builder, NULL, &scene), BV_ERROR_INPUT, "nothing to draw");
    FAILS(bv_scene_load(context, "absent.glb", NULL, &scene), BV_ERROR_INPUT, "absent.glb");
}

static void jobs(BvContext *context, BvScene *scene) {
    BvScorer *scorer;
    BvJob *job;
    BvRequest request;
    uint32_t count;
    int32_t done;
    FAILS(bv_scorer_create(context, NULL, &scorer), BV_ERROR_MACHINE, "not in the cache");
    BvFile file = {"config.json", "{", 1};
    MISUSE(bv_scorer_create(context, DESC(BvScorerDesc, .files = &file, .file_count = 1), &scorer), "config.json is");
    scorer = open_scorer(context, "geometry");
#define SHOOT(...) bv_job_shoot(scene, scorer, DESC(BvJobDesc, __VA_ARGS__), &job)
    MISUSE(SHOOT(.count = 100), "count");
    MISUSE(SHOOT(.width = 64), "side");
    MISUSE(SHOOT(.prompt_count = 1), "null");
    MISUSE(SHOOT(.prompts = (const char *[]){"\xff"}, .prompt_count = 1), "UTF-8");
    MISUSE(SHOOT(.region = {{1, 1, 1}, {0, 0, 0}}), "region");
    CHECK(SHOOT(.count = 1, .budget = 4, .flags = BV_JOB_CAMERAS_ONLY));
    MISUSE(bv_job_shot(job, 0, DESC(BvShot, .score = 0)), "not ended");
    MISUSE(bv_job_step(job, NAN, &done), "time");
    MISUSE(bv_job_step(job, 0, NULL), "null");
    MISUSE(bv_job_ask(job, &request, 1, &count), "bv_job_direct");
    CHECK(run(job));
    ASSERT(best_shot(job).pixels == NULL);
    MISUSE(bv_job_shot(job, 1, DESC(BvShot, .score = 0)), "no shot 1");
    bv_job_destroy(job);

#define DIRECT(...) bv_job_direct(DESC(BvStageDesc, .bounds.max = {9, 3, 9}, __VA_ARGS__), scorer, NULL, &job)
    MISUSE(bv_job_direct(NULL, scorer, NULL, &job), "bounds");
    MISUSE(DIRECT(.spawn_point_count = 1), "null");
    MISUSE(DIRECT(.patience = -1), "patience");
    MISUSE(DIRECT(.exchange = DESC(BvExchange, .slot_count = 9)), "slots");
    MISUSE(DIRECT(.exchange = DESC(BvExchange, .slot_count = 1, .slots[0].fd = -1)), "descriptor");
    CHECK(DIRECT(.patience = 0.01));
    MISUSE(bv_job_ask(job, NULL, 1, &count), "null");
    MISUSE(bv_job_tell(job, 1, DESC(BvImage, .width = 4, .height = 4)), "null");
    MISUSE(bv_job_tell_exported(job, &request.id, 1, NULL), "without exported");
    CHECK(bv_job_tell(job, 123456789, NULL));
    BvStatus status = BV_OK;
    for (done = 0; !done;) {
        CHECK(bv_job_ask(job, &request, 1, &count));
        status = bv_job_step(job, 0.0002, &done);
    }
    MISUSE(status, "before any picture");
    bv_job_destroy(job);
    bv_scorer_destroy(scorer);
}

static void tile_rings(BvScene *scene) {
    BvTiles *tiles;
    BvCamera cameras[2] = {{.position = {9, 9, 9}}, {.fov = 0}};
    MISUSE(bv_tiles_create(scene, DESC(BvTilesDesc, .capacity = ~0u), &tiles), "4096");
    ASSERT(bv_tiles_create(scene, DESC(BvTilesDesc, .capacity = 4096, .tile_size = 4096), &tiles) == BV_ERROR_MACHINE);
    CHECK(bv_tiles_create(scene, DESC(BvTilesDesc, .tile_size = 8, .capacity = 2, .slots = 1), &tiles));
#define SUBMIT(...) bv_tiles_submit(tiles, DESC(BvBatchDesc, .cameras = cameras, __VA_ARGS__), NULL)
    MISUSE(bv_tiles_oldest(tiles, 1, DESC(BvBatch, .number = 0)), "no batch");
    MISUSE(bv_tiles_release(tiles), "no batch");
    MISUSE(bv_tiles_export(tiles, DESC(BvExchange, .usage = 0)), "BV_TILES_TO_EXPORT");
    MISUSE(SUBMIT(.camera_count = 0), "needs a camera");
    MISUSE(SUBMIT(.camera_count = 2), "target");
    MISUSE(SUBMIT(.camera_count = 3), "limit is 2");
    MISUSE(SUBMIT(.camera_count = 1, .aspect = NAN), "aspect");
    MISUSE(SUBMIT(.camera_count = 1, .commands = &(BvCommand){.when = 0}, .command_count = 1), "null");
    CHECK(SUBMIT(.camera_count = 1));
    MISUSE(SUBMIT(.camera_count = 1), "release");
    bv_tiles_destroy(tiles);
}

int main(void) {
    null_handles();
    BvContext *context = open_context(DESC(BvContextDesc, .threads = 0));
    BvScene *scene = open_town(context);
    BvBuilder *builder;
    CHECK(bv_builder_create(context, &builder));
    struct_sizes(builder, scene);
    scene_parts(context, builder);
    MISUSE(bv_scene_remove_instance(scene, 0), "no instance 0");
    MISUSE(bv_scene_set_instance(scene, 999, DESC(BvInstanceDesc, .mesh = 1)), "no instance 999");
    MISUSE(bv_scene_add_instance(scene, DESC(BvInstanceDesc, .mesh = 5), NULL), "no mesh 5");
    jobs(context, scene);
    tile_rings(scene);
    bv_context_destroy(context), bv_scene_destroy(scene), bv_builder_destroy(builder);
    return 0;
}
