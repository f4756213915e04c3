/* Every story under every hardship. SNUGFIT_SEEDS=1000 fails every allocation of the long ones. */
#include <errno.h>
#include <glob.h>
#include <pthread.h>
#include <stdio.h>

#include "support/seeds.h"
#include "support/stories.h"

static atomic_long reallocs, threads_asked;
static long refuses_one_thread_in;

/* The linker sends the library's calls here. */
/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
__typeof__(realloc) __real_realloc, __wrap_realloc;
__typeof__(pthread_create) __real_pthread_create, __wrap_pthread_create;

void *__wrap_realloc(void *memory, size_t size)
{
    reallocs++;
    return __real_realloc(memory, size);
}

int __wrap_pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
                          void *context)
{
    long number = ++threads_asked;
    if (refuses_one_thread_in && number % refuses_one_thread_in == 0)
        return EAGAIN;
    return __real_pthread_create(thread, attributes, run, context);
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

struct outcome {
    uint64_t digest;
    long allocations;
};

static struct outcome run(const struct story *story, struct hardship hardship)
{
    struct trial trial;
    reallocs = threads_asked = 0;
    start_trial(&trial, story, hardship);
    run_stages(&trial, 0, STAGES);
    end_trial(&trial, NULL);
    REQUIRE(!*trial.complaint, "%s", trial.complaint);
    REQUIRE(reallocs == trial.granted, "%s: memory did not come from the allocator", story->name);
    return (struct outcome){trial.digest, trial.granted};
}

static struct outcome at_ease(const struct story *story)
{
    return run(story, (struct hardship){.threads = 1});
}

static void endure(const struct story *story, struct hardship hardship, struct outcome usual)
{
    REQUIRE(run(story, hardship).digest == usual.digest, "%s: the result has changed", story->name);
}

/* A pass fails every stride-th allocation, so all passes together fail each: once, and for good. */
static void fail_allocations(const struct story *story, uint32_t threads, uint64_t share)
{
    const char *sample = getenv("SNUGFIT_SAMPLE");
    struct outcome usual = at_ease(story);
    uint64_t stride = 8 + (uint64_t)usual.allocations / 8;
    share *= MAX(story->share, 1) * (sample ? strtoull(sample, NULL, 10) : 1);
    uint64_t step = share / seed_count(1) | 1;
    for (uint64_t pass = MIN(step / 2, stride); pass < 2 * stride; pass += step)
        endure(story,
               (struct hardship){threads, (long)(1 + pass / 2), (long)stride,
                                 .keeps_failing = pass % 2},
               usual);
}

TEST(any_allocation_may_fail_and_the_call_be_made_again)
{
    for (const struct story *story = STORIES; story->name; story++)
        fail_allocations(story, 1, 1);
}

static bool starts_threads(const struct story *story)
{
    run(story, (struct hardship){.threads = 4});
    return threads_asked;
}

TEST(allocations_may_fail_in_any_thread)
{
    for (const struct story *story = STORIES; story->name; story++)
        if (starts_threads(story))
            fail_allocations(story, 4, 5);
}

TEST(threads_that_cannot_start_change_nothing)
{
    int threaded = 0;
    for (const struct story *story = STORIES; story->name; story++) {
        if (!starts_threads(story))
            continue;
        struct outcome usual = at_ease(story);
        for (refuses_one_thread_in = 2; refuses_one_thread_in; refuses_one_thread_in--)
            endure(story, (struct hardship){.threads = 4}, usual);
        threaded++;
    }
    assert_true(threaded >= 5);
}

TEST(a_null_argument_is_refused_and_changes_nothing)
{
    for (const struct story *story = STORIES; story->name; story++)
        endure(story, (struct hardship){.threads = 1, .passes_null = true}, at_ease(story));
}

static char called[8192] = " ";

static bool was_called(const char *function)
{
    char word[128];
    (void)snprintf(word, sizeof word, " %s ", function);
    return strstr(called, word);
}

static void note_call(const char *function)
{
    size_t length = strlen(called);
    if (!was_called(function))
        (void)snprintf(called + length, sizeof called - length, "%s ", function);
}

#define NOTED(function, ...) (note_call(#function), function(__VA_ARGS__))

static void give_null_to_those_that_cannot_fail(void)
{
    assert_null(NOTED(snug_plan_get_info, NULL));
    assert_null(NOTED(snug_plan_get_timing, NULL));
    assert_null(NOTED(snug_plan_get_arena, NULL));
    assert_null(NOTED(snug_plan_get_memory, NULL, 0));
    assert_null(NOTED(snug_plan_get_buffer, NULL, 0));
    assert_null(NOTED(snug_plan_get_step, NULL, 0));
    assert_null(NOTED(snug_plan_get_block, NULL, 0));
    assert_null(NOTED(snug_manager_get_plan, NULL));
    assert_null(NOTED(snug_manager_get_task, NULL, 0));
    assert_null(NOTED(snug_manager_get_data, NULL, 0, 0, SNUG_PART_VALUE, NULL));
    assert_null(NOTED(snug_sharded_get_info, NULL));
    assert_null(NOTED(snug_sharded_get_conversion, NULL, 0));
    assert_null(NOTED(snug_sharded_get_layout, NULL, 0));
    assert_null(NOTED(snug_model_get_tiling_info, NULL));
    assert_null(NOTED(snug_answer_get_strategies, NULL, NULL));
    assert_null(NOTED(snug_answer_get_choice, NULL));
    assert_false(NOTED(snug_model_is_instance, NULL));
    assert_null(NOTED(snug_model_get_graph, NULL));
    NOTED(snug_graph_destroy, NULL);
    NOTED(snug_plan_destroy, NULL);
    NOTED(snug_heap_destroy, NULL);
    NOTED(snug_target_destroy, NULL);
    NOTED(snug_manager_destroy, NULL);
    NOTED(snug_choices_destroy, NULL);
    NOTED(snug_sharded_destroy, NULL);
    NOTED(snug_model_destroy, NULL);
    NOTED(snug_answer_destroy, NULL);
    note_call("snug_version"); /* These take no pointer. */
    note_call("snug_algorithm_name");
}

static size_t require_calls_of(const char *header)
{
    static char text[1 << 16];
    size_t count = 0;
    FILE *file = fopen(header, "rb");
    REQUIRE(file, "cannot read %s", header);
    text[fread(text, 1, sizeof text - 1, file)] = '\0';
    (void)fclose(file);
    for (char *at = text; (at = strstr(at, "\nSNUG_API ")); count++) {
        char *end = at + strcspn(at, "(;"), *name = end;
        while (!strchr(" *\n", name[-1]))
            name--;
        *end = '\0';
        REQUIRE(was_called(name), "no story calls %s", name);
        at = end + 1;
    }
    return count;
}

TEST(no_public_function_is_left_out)
{
    glob_t headers;
    size_t declared = 0, noted = 0;
    give_null_to_those_that_cannot_fail();
    for (const struct story *story = STORIES; story->name; story++)
        run(story, (struct hardship){.threads = 1, .on_call = note_call});
    assert_int_equal(glob(EXAMPLES "/../include/snugfit/*.h", 0, NULL, &headers), 0);
    for (size_t i = 0; i < headers.gl_pathc; i++)
        declared += require_calls_of(headers.gl_pathv[i]);
    globfree(&headers);
    for (const char *at = called + 1; *at; at++)
        noted += *at == ' ';
    assert_int_equal(declared, noted);
}

TEST(only_a_failure_is_told_as_one)
{
    struct trial trial = {0};
    snug_error failure = {.status = SNUG_NO_MEMORY};
    reallocs = 0;
    OK(snug_error_write_json(&failure, digest, &trial, NULL));
    assert_int_equal(reallocs, 0);
    failure.status = SNUG_OK;
    assert_int_equal(snug_error_write_json(&failure, digest, &trial, NULL), SNUG_BAD_INPUT);
    failure.status = (snug_status)(SNUG_INTERNAL + 1);
    assert_int_equal(snug_error_write_json(&failure, digest, &trial, NULL), SNUG_BAD_INPUT);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_public_function_is_left_out),
        cmocka_unit_test(a_null_argument_is_refused_and_changes_nothing),
        cmocka_unit_test(threads_that_cannot_start_change_nothing),
        cmocka_unit_test(any_allocation_may_fail_and_the_call_be_made_again),
        cmocka_unit_test(allocations_may_fail_in_any_thread),
        cmocka_unit_test(only_a_failure_is_told_as_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
