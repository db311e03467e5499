// Tiles that one Vulkan device exports are scored from another as their pixels are. The argument is the model.
#include <unistd.h>

#include "test.h"

// The best score of a search whose views `scene` draws into `destination`.
static float direct(BvScene *scene, BvScorer *scorer, uint32_t destination, uint32_t budget) {
    uint32_t side = bv_scorer_tile_size(scorer), exports = destination == BV_TILES_TO_EXPORT;
    BvTiles *tiles;
    CHECK(bv_tiles_create(scene, DESC(BvTilesDesc, .tile_size = side, .capacity = 3, .destination = destination), &tiles));
    BvExchange exchange = {.size = sizeof exchange};
    BvStageDesc stage = {.size = sizeof stage, .bounds = {{-22, -1, -22}, {22, 8, 22}}, .mode = BV_MODE_OBJECT};
    if (exports) CHECK(bv_tiles_export(tiles, (BvExchange *)(stage.exchange = &exchange)));
    BvJob *job;
    CHECK(bv_job_direct(&stage, scorer, DESC(BvJobDesc, .count = 1, .budget = budget, .width = 9, .height = 9), &job));
    for (uint32_t slot = 0; slot < exchange.slot_count; slot++) ASSERT(close(exchange.slots[slot].fd) == 0);
    if (exchange.has_semaphores) ASSERT(close(exchange.rendered_fd) == 0 && close(exchange.consumed_fd) == 0);
    if (exports) printf("semaphores: %u\n", exchange.has_semaphores);

    uint64_t told = 0, read;
    for (int32_t done = 0; !done;) {
        CHECK(bv_job_step(job, 0.002, &done));
        CHECK(bv_job_batches_read(job, &read));
        BvRequest requests[3];
        uint32_t count;
        CHECK(bv_job_ask(job, requests, told - read < 2 ? 3 : 0, &count));
        if (count == 0) continue;
        BvCamera cameras[3];
        uint64_t ids[3];
        for (uint32_t i = 0; i < count; i++) cameras[i] = requests[i].camera, ids[i] = requests[i].id;
        BvBatch batch = {.size = sizeof batch};
        CHECK(bv_tiles_submit(tiles, DESC(BvBatchDesc, .cameras = cameras, .camera_count = count), NULL));
        CHECK(bv_tiles_oldest(tiles, !exchange.has_semaphores, &batch));
        if (exports) CHECK(bv_job_tell_exported(job, ids, count, &told));
        ASSERT(!exports || told == batch.number);
        for (uint32_t i = 0; i < count && !exports; i++) {
            const uint8_t *tile = batch.pixels + i * side * side * 4;
            CHECK(bv_job_tell(job, ids[i], DESC(BvImage, .pixels = tile, .width = side, .height = side)));
        }
        CHECK(bv_tiles_release(tiles));
    }
    float score = best_shot(job).score;
    bv_job_destroy(job), bv_tiles_destroy(tiles);
    return score;
}

int main(int argc, char **argv) {
    ASSERT(argc == 2);
    BvContext *engine = open_context(DESC(BvContextDesc, .threads = 0));
    BvContext *ours = open_context(DESC(BvContextDesc, .threads = 0));
    BvScene *scene = open_town(engine);
    BvScorer *scorer = open_scorer(ours, argv[1]);
    // With a budget of one, both see the same view.
    float expected = direct(scene, scorer, BV_TILES_TO_HOST, 1);
    int descriptors = count_descriptors();
    ASSERT(expected > 0 && direct(scene, scorer, BV_TILES_TO_EXPORT, 1) == expected);
    ASSERT(direct(scene, scorer, BV_TILES_TO_EXPORT, 24) > 0 && count_descriptors() == descriptors);
    bv_scorer_destroy(scorer), bv_scene_destroy(scene), bv_context_destroy(ours), bv_context_destroy(engine);
    return 0;
}
