/* Many callers at once. `scripts/sanitize --all-threads` runs this under the thread sanitizer. */
#include <pthread.h>

#include "support/stories.h"

enum {
    CALLERS = 4
};

struct caller {
    struct trial trial;
    int first_stage;
    pthread_t thread;
};

static void *go_on(void *context)
{
    struct caller *caller = context;
    run_stages(&caller->trial, caller->first_stage, STAGES);
    return NULL;
}

/* The first stages run once, and all callers go on from their objects. */
static void share_stages(const struct story *story, int shared_stages, uint64_t digest_alone)
{
    static struct caller callers[CALLERS];
    struct trial shared;
    start_trial(&shared, story, (struct hardship){.threads = 1});
    /* A shared allocator's atomics would order the callers, and so hide their races. */
    shared.allocator.resize = NULL;
    run_stages(&shared, 0, shared_stages);
    for (uint32_t i = 0; i < CALLERS; i++) {
        struct trial *trial = &callers[i].trial;
        start_trial(trial, story, (struct hardship){.threads = 1 + i % 2});
        trial->own = shared.own;
        trial->digest = trial->pending = shared.digest;
        callers[i].first_stage = shared_stages;
        assert_int_equal(pthread_create(&callers[i].thread, NULL, go_on, &callers[i]), 0);
    }
    for (size_t i = 0; i < CALLERS; i++)
        pthread_join(callers[i].thread, NULL);
    for (size_t i = 0; i < CALLERS; i++) {
        end_trial(&callers[i].trial, &shared.own);
        REQUIRE(!*callers[i].trial.complaint, "%s", callers[i].trial.complaint);
        REQUIRE(callers[i].trial.digest == digest_alone, "%s: the result has changed", story->name);
    }
    end_trial(&shared, NULL);
    REQUIRE(!*shared.complaint, "%s", shared.complaint);
}

TEST(callers_may_have_their_own_objects_or_share_them)
{
    for (const struct story *story = STORIES; story->name; story++) {
        struct trial alone;
        start_trial(&alone, story, (struct hardship){.threads = 1});
        run_stages(&alone, 0, STAGES);
        end_trial(&alone, NULL);
        for (int shared = 0; shared < STAGES && story->stages[shared]; shared++)
            share_stages(story, shared, alone.digest);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(callers_may_have_their_own_objects_or_share_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
