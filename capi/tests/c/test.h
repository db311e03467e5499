// What the C tests share.
#include <dirent.h>
#include <math.h>
#include <string.h>

#include "example.h"

#define ASSERT(condition)                                                                          \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            fprintf(stderr, "%s:%d: %s (%s)\n", __FILE__, __LINE__, #condition, bv_message()); \
            exit(1);                                                                               \
        }                                                                                          \
    } while (0)
// The call fails with this status, and its message names the cause.
#define FAILS(call, status, cause) ASSERT((call) == (status) && strstr(bv_message(), cause))
#define MISUSE(call, cause) FAILS(call, BV_ERROR_USAGE, cause)
#define DESC(type, ...) (&(type){.size = sizeof(type), __VA_ARGS__})

// Drivers stay loaded, or the leak checker would blame us for all that their globals hold.
int dlclose(void *library) { return !library; }

static void fail_on_validation(void *user, uint32_t level, const char *code, const char *message) {
    (void)user;
    if (level != BV_LOG_ERROR) return;
    fprintf(stderr, "%s: %s\n", code, message);
    exit(1);
}

static inline BvContext *open_context(BvContextDesc *desc) {
    BvContext *context;
    // The validation layers leak, so each test runs once under them and once under the sanitisers.
#ifndef __SANITIZE_ADDRESS__
    desc->flags |= BV_CONTEXT_VALIDATE;
#endif
    desc->log = fail_on_validation;
    CHECK(bv_context_create(desc, &context));
    return context;
}

static inline BvScorer *open_scorer(BvContext *context, const char *model) {
    BvScorer *scorer;
    CHECK(bv_scorer_create(context, DESC(BvScorerDesc, .model = model), &scorer));
    return scorer;
}

static inline BvScene *open_town(BvContext *context) {
    BvBuilder *builder = build_town(context);
    BvScene *scene;
    CHECK(bv_scene_create(builder, DESC(BvSceneDesc, .mode = BV_MODE_WORLD), &scene));
    bv_builder_destroy(builder);
    return scene;
}

// Steps a job to its end, and returns its status.
static inline BvStatus run(BvJob *job) {
    BvStatus status = BV_OK;
    for (int32_t done = 0; !done;) status = bv_job_step(job, 0.01, &done);
    return status;
}

static inline BvShot best_shot(const BvJob *job) {
    BvShot shot = {.size = sizeof shot};
    CHECK(bv_job_shot(job, 0, &shot));
    return shot;
}

// Threads whose names start so.
static inline int count_threads(const char *prefix) {
    int count = 0;
    DIR *folder = opendir("/proc/self/task");
    for (struct dirent *entry; (entry = readdir(folder));) {
        char path[300], name[32] = "";
        snprintf(path, sizeof path, "/proc/self/task/%s/comm", entry->d_name);
        FILE *file = entry->d_name[0] == '.' ? NULL : fopen(path, "r");
        if (!file) continue;
        count += fgets(name, sizeof name, file) && strncmp(name, prefix, strlen(prefix)) == 0;
        fclose(file);
    }
    closedir(folder);
    return count;
}

static inline int count_descriptors(void) {
    int count = 0;
    DIR *folder = opendir("/proc/self/fd");
    while (readdir(folder)) count++;
    closedir(folder);
    return count;
}
