// Instances change with no reload, and the tiles and the framing follow.
#include "test.h"

static BvScene *scene;
static BvTiles *tiles;

// Which channel is strongest in the middle of the square, seen from above.
static int seen(void) {
    BvCamera above = {.position = {0, 30, 0}, .fov = 10};
    BvBatch batch = {.size = sizeof batch};
    CHECK(bv_tiles_submit(tiles, DESC(BvBatchDesc, .cameras = &above, .camera_count = 1), NULL));
    CHECK(bv_tiles_oldest(tiles, 1, &batch));
    const uint8_t *pixel = batch.pixels + 4 * (8 * 16 + 8);
    int channel = batch.statistics->coverage == 0 ? -1 : pixel[0] > pixel[1] ? 0 : pixel[1] > pixel[2] ? 1 : 2;
    CHECK(bv_tiles_release(tiles));
    return channel;
}

static BvSceneInfo info(void) {
    BvSceneInfo info = {.size = sizeof info};
    CHECK(bv_scene_info(scene, &info));
    return info;
}

int main(void) {
    enum { NOTHING = -1, RED, GREEN, BLUE };
    BvContext *context = open_context(DESC(BvContextDesc, .threads = 0));
    BvScorer *scorer = open_scorer(context, "geometry");
    scene = open_town(context);
    CHECK(bv_tiles_create(scene, DESC(BvTilesDesc, .tile_size = 16, .capacity = 1), &tiles));
    ASSERT(seen() == GREEN && info().instance_count == 45 && info().mesh_count == 4);

    uint32_t id, again;
    BvInstanceDesc box = box_at(2, 0, 0, 0, 2, 2, 2), kept = {.size = sizeof kept};
    CHECK(bv_scene_add_instance(scene, &box, &id));
    ASSERT(seen() == RED);
    box.flags = BV_INSTANCE_HIDDEN;
    CHECK(bv_scene_set_instance(scene, id, &box));
    ASSERT(seen() == GREEN);
    CHECK(bv_scene_get_instance(scene, id, &kept));
    ASSERT(kept.flags == BV_INSTANCE_HIDDEN && kept.mesh == 2 && kept.transform[5] == 2);
    box.flags = 0, box.mesh = 4, box.role = BV_ROLE_SUBJECT;
    CHECK(bv_scene_set_instance(scene, id, &box));
    ASSERT(seen() == BLUE && info().bounds.max[0] == 1 && info().bounds.max[1] == 2);
    box.transform[12] = 500, box.role = BV_ROLE_BACKDROP;
    CHECK(bv_scene_set_instance(scene, id, &box));
    ASSERT(seen() == GREEN && info().bounds.max[0] == 22);
    CHECK(bv_scene_remove_instance(scene, id));
    MISUSE(bv_scene_remove_instance(scene, id), "no instance");
    CHECK(bv_scene_add_instance(scene, &box, &again));
    ASSERT(again == id);

    // A job keeps the instances that it started with.
    BvJob *job;
    BvJobDesc *desc = DESC(BvJobDesc, .count = 1, .budget = 6, .flags = BV_JOB_CAMERAS_ONLY);
    CHECK(bv_job_shoot(scene, scorer, desc, &job));
    for (uint32_t each = 1; each <= id; each++) CHECK(bv_scene_remove_instance(scene, each));
    ASSERT(seen() == NOTHING && info().instance_count == 0);
    CHECK(run(job));
    bv_job_destroy(job);
    CHECK(bv_job_shoot(scene, scorer, desc, &job));
    MISUSE(run(job), "no instance");

    bv_job_destroy(job), bv_tiles_destroy(tiles), bv_scene_destroy(scene);
    bv_scorer_destroy(scorer), bv_context_destroy(context);
    return 0;
}
