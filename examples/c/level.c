// Hands a level over from memory, changes it, and shoots it from a frame loop. It writes level-1.ppm and onward.
//
//     cc level.c $(pkg-config --cflags --libs belvedere) -o level && ./level [MODEL]
#include "example.h"

static void log_line(void *user, uint32_t level, const char *code, const char *message) {
    (void)user, (void)level;
    fprintf(stderr, "%s: %s\n", code, message);
}

int main(int argc, char **argv) {
    BvContextDesc context_desc = {.size = sizeof context_desc, .log = log_line};
    BvContext *context;
    CHECK(bv_context_create(&context_desc, &context));

    // "geometry" needs no weights. The default model judges better, and is downloaded once.
    BvScorerDesc scorer_desc = {.size = sizeof scorer_desc, .model = argc > 1 ? argv[1] : NULL};
    scorer_desc.flags = BV_SCORER_DOWNLOAD;
    BvScorer *scorer;
    CHECK(bv_scorer_create(context, &scorer_desc, &scorer));

    BvBuilder *builder = build_town(context);
    BvScene *scene;
    CHECK(bv_scene_create(builder, NULL, &scene));
    bv_builder_destroy(builder);

    // Instances change with no reload.
    BvInstanceDesc monument = box_at(2, 0, 0, 0, 1.5, 12, 1.5);
    CHECK(bv_scene_add_instance(scene, &monument, NULL));

    BvJobDesc job_desc = {.size = sizeof job_desc, .count = 3, .width = 640, .height = 360};
    BvJob *job;
    CHECK(bv_job_shoot(scene, scorer, &job_desc, &job));
    for (int32_t done = 0; !done;) {
        // An engine passes 0, and draws its frame here.
        CHECK(bv_job_step(job, 0.016, &done));
    }

    for (uint32_t i = 0; i < bv_job_shot_count(job); i++) {
        BvShot shot = {.size = sizeof shot};
        CHECK(bv_job_shot(job, i, &shot));
        char path[32];
        snprintf(path, sizeof path, "level-%u.ppm", i + 1);
        write_ppm(path, shot.pixels, shot.width, shot.height);
    }

    bv_job_destroy(job);
    bv_scene_destroy(scene);
    bv_scorer_destroy(scorer);
    bv_context_destroy(context);
    return 0;
}
