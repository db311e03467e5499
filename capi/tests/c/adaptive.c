// The controller of adaptive quality, in a loop whose frames cost what their pixels do.
#include "test.h"

static void count(void *user, BvSetting before, BvSetting after) {
    ASSERT(before.scale != after.scale);
    ++*(int *)user;
}

int main(void) {
    int changes = 0;
    BvAdaptive *adaptive;
    BvSetting setting = {.scale = 1};
    CHECK(bv_adaptive_create(DESC(BvAdaptiveDesc, .budget = 0.01, .changed = count, .user = &changes), &adaptive));
    for (int frame = 0; frame < 50; frame++) {
        CHECK(bv_adaptive_observe(adaptive, 0.02 * setting.scale * setting.scale, setting.scale, &setting));
    }
    ASSERT(setting.scale > 0.6 && setting.scale < 0.707 && setting.level == -2 && changes > 0 && changes < 10);
    MISUSE(bv_adaptive_observe(adaptive, -1, 1, NULL), "the time must be");
    MISUSE(bv_adaptive_observe(adaptive, 0.01, NAN, NULL), "the scale");
    MISUSE(bv_adaptive_approach(NULL, 1, NULL), "is null");
    bv_adaptive_destroy(adaptive);

    CHECK(bv_adaptive_create(DESC(BvAdaptiveDesc, .policy = BV_POLICY_BASELINE, .near_distance = 1, .far_distance = 3), &adaptive));
    for (int frame = 0; frame < 5; frame++) CHECK(bv_adaptive_observe(adaptive, 0.016, 1, &setting));
    ASSERT(setting.level == 3);
    for (int frame = 0; frame < 50; frame++) CHECK(bv_adaptive_approach(adaptive, 0.5, &setting));
    ASSERT(setting.level == -5 && setting.scale > 0.449 && setting.scale < 0.451);
    bv_adaptive_destroy(adaptive);

    MISUSE(bv_adaptive_create(DESC(BvAdaptiveDesc, .budget = -1), &adaptive), "the budget");
    MISUSE(bv_adaptive_create(DESC(BvAdaptiveDesc, .policy = 3), &adaptive), "the policy");
    MISUSE(bv_adaptive_create(DESC(BvAdaptiveDesc, .near_distance = 2, .far_distance = 1), &adaptive), "near distance");
    ASSERT(!adaptive);
    return 0;
}
