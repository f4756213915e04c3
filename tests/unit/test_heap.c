/* The heap simulator's interface: errors, a caller's own algorithms, and traces. */
#include "support/failing.h"
#include "support/random_heap.h"
#include "support/seeds.h"

/* "left" and "right" are live together. */
static snug_heap *two_buffers(void)
{
    snug_heap *heap;
    OK(snug_heap_create(NULL, &heap, NULL));
    OK(snug_heap_alloc(heap, "left", 8, NULL));
    OK(snug_heap_alloc(heap, "right", 24, NULL));
    OK(snug_heap_free(heap, "left", NULL));
    OK(snug_heap_free(heap, "right", NULL));
    return heap;
}

TEST(events_that_make_no_sense_are_refused_by_name_and_change_nothing)
{
    snug_heap *heap = two_buffers();
    snug_heap_result result = SNUG_HEAP_RESULT_INIT;
    snug_error err;
    REFUSED(snug_heap_get_chunk(heap, "left", NULL, NULL, &err), SNUG_BAD_INPUT,
            "'left' has no chunk yet");
    OK(snug_heap_simulate(heap, NULL, NULL, NULL, &err));
    REFUSED(snug_heap_alloc(heap, "left", 1, &err), SNUG_BAD_INPUT, "'left' is allocated twice");
    REFUSED(snug_heap_share(heap, "left", "right", &err), SNUG_BAD_INPUT,
            "'left' is allocated twice");
    REFUSED(snug_heap_free(heap, "right", &err), SNUG_BAD_INPUT, "'right' is freed twice");
    REFUSED(snug_heap_free(heap, "ghost", &err), SNUG_BAD_INPUT, "'ghost' is unknown");
    REFUSED(snug_heap_share(heap, "new", "ghost", &err), SNUG_BAD_INPUT, "'ghost' is unknown");
    REFUSED(snug_heap_alloc(heap, "new", UINT64_MAX, &err), SNUG_BAD_INPUT, "'new' is too large");
    REFUSED(snug_heap_alloc(heap, "", 1, &err), SNUG_BAD_INPUT, "no name");
    OK(snug_heap_get_chunk(heap, "left", NULL, NULL, &err));
    OK(snug_heap_alloc(heap, "new", 40, &err));
    REFUSED(snug_heap_get_chunk(heap, "left", NULL, NULL, &err), SNUG_BAD_INPUT, "no chunk yet");
    REFUSED(snug_heap_simulate(heap, NULL, NULL, &result, &err), SNUG_BAD_INPUT,
            "'new' is never freed");
    OK(snug_heap_free(heap, "new", &err));
    OK(snug_heap_simulate(heap, NULL, NULL, &result, &err));
    assert_int_equal(result.size, 40);
    REFUSED(
        snug_heap_simulate(heap, &(snug_heap_algorithm){snug_heap_best_of, NULL}, NULL, NULL, &err),
        SNUG_BAD_INPUT, "needs algorithms");
    REFUSED(snug_heap_simulate(heap, &(snug_heap_algorithm){snug_heap_best_fit_by, NULL}, NULL,
                               NULL, &err),
            SNUG_BAD_INPUT, "needs a comparison");
    snug_options options = SNUG_OPTIONS_INIT;
    options.recompute = true;
    REFUSED(snug_heap_simulate(heap, NULL, &options, NULL, &err), SNUG_BAD_INPUT,
            "needs operators");
    snug_heap_destroy(heap);
}

TEST(every_algorithm_takes_an_empty_heap_and_reports_a_missed_capacity)
{
    static snug_heap_fn *const ALL[] = {snug_heap_solver,        snug_heap_no_fragmentation,
                                        snug_heap_lazy_best_fit, snug_heap_size_runs,
                                        snug_heap_spatial,       snug_heap_temporal};
    snug_heap *empty, *heap = two_buffers();
    snug_options options = SNUG_OPTIONS_INIT;
    snug_error err;
    options.capacity = 31;
    OK(snug_heap_create(NULL, &empty, NULL));
    for (size_t i = 0; i < COUNT_OF(ALL); i++) {
        snug_heap_algorithm algorithm = {ALL[i], NULL};
        snug_heap_result result = SNUG_HEAP_RESULT_INIT;
        REFUSED(snug_heap_simulate(heap, &algorithm, &options, &result, &err), SNUG_NO_FIT,
                "proved");
        assert_int_equal(result.size, 32);
        OK(snug_heap_simulate(empty, &algorithm, &options, &result, &err));
        assert_int_equal(result.size, 0);
    }
    snug_heap_destroy(empty);
    snug_heap_destroy(heap);
}

static snug_status compare_job(void *context, const snug_heap_job *job, uint64_t *offsets,
                               snug_error *err)
{
    const struct random_heap *made = context;
    assert_true(job->event_count == made->event_count && job->chunk_count == made->chunk_count);
    assert_memory_equal(job->events, made->events, job->event_count * sizeof *job->events);
    assert_memory_equal(job->sizes, made->sizes, job->chunk_count * sizeof *job->sizes);
    return snug_heap_spatial(NULL, job, offsets, err);
}

TEST(a_callers_algorithm_sees_chunks_and_their_idle_times)
{
    for (uint64_t seed = 0; seed < seed_count(100); seed++) {
        struct random_heap made;
        OK(random_heap(seed, NULL, &made));
        OK(snug_heap_simulate(made.heap, &(snug_heap_algorithm){compare_job, &made}, NULL, NULL,
                              NULL));
        snug_heap_destroy(made.heap);
    }
}

/* Gives the first `count` allocs these offsets. */
struct script {
    uint64_t offsets[2];
    size_t count;
    snug_status status;
};

static snug_status follow_script(void *context, const snug_heap_job *job, uint64_t *offsets,
                                 __attribute__((unused)) snug_error *err)
{
    const struct script *script = context;
    for (size_t i = 0; i < script->count; i++)
        offsets[job->events[i].chunk] = script->offsets[i];
    return script->status;
}

TEST(a_callers_algorithm_runs_alone_and_inside_others)
{
    snug_heap *heap = two_buffers();
    struct script script = {{100, 200}, 2, SNUG_OK}, better = {{50, 0}, 2, SNUG_OK};
    snug_heap_algorithm own[] = {{follow_script, &script}, {follow_script, &better}, {NULL, NULL}};
    snug_heap_algorithm ways[] = {*own, {snug_heap_size_runs, own}, {snug_heap_best_of, own}};
    uint64_t expected[] = {100, 200, 50}, offset;
    for (size_t i = 0; i < COUNT_OF(ways); i++) {
        OK(snug_heap_simulate(heap, &ways[i], NULL, NULL, NULL));
        OK(snug_heap_get_chunk(heap, "left", &offset, NULL, NULL));
        assert_int_equal(offset, expected[i]);
    }
    snug_heap_destroy(heap);
}

TEST(a_faulty_algorithm_is_caught_wherever_it_runs)
{
    struct {
        struct script script;
        snug_status status;
        const char *words;
    } cases[] = {{{{0, 4}, 2, SNUG_OK}, SNUG_FAULT, "'left' and buffer 'right'"},
                 {{{0, 101}, 2, SNUG_OK}, SNUG_FAULT, "multiple of"},
                 {{{0, UINT64_MAX - 3}, 2, SNUG_OK}, SNUG_FAULT, "buffer '"},
                 {{{0}, 1, SNUG_OK}, SNUG_FAULT, "no offset"},
                 {{{0}, 0, SNUG_OK}, SNUG_FAULT, "'left' no offset"},
                 {{{0}, 0, SNUG_OUT_OF_BUDGET}, SNUG_FAULT, "'left' no offset"},
                 {{{0}, 0, SNUG_IO_ERROR}, SNUG_IO_ERROR, "the heap algorithm failed"}};
    snug_heap *heap = two_buffers();
    snug_options options = SNUG_OPTIONS_INIT;
    snug_error err;
    options.alignment = 4;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        snug_heap_algorithm own[] = {{follow_script, &cases[i].script}, {NULL, NULL}};
        snug_heap_algorithm ways[] = {*own, {snug_heap_size_runs, own}, {snug_heap_best_of, own}};
        for (size_t way = 0; way < COUNT_OF(ways); way++)
            REFUSED(snug_heap_simulate(heap, &ways[way], &options, NULL, &err), cases[i].status,
                    cases[i].words);
    }
    REFUSED(snug_heap_get_chunk(heap, "left", NULL, NULL, &err), SNUG_BAD_INPUT, "no chunk yet");
    snug_heap_destroy(heap);
}

struct saved {
    char text[4096];
    size_t size;
};

static bool append(void *context, const void *data, size_t size)
{
    struct saved *saved = context;
    assert_true(saved->size + size < sizeof saved->text);
    memcpy(saved->text + saved->size, data, size);
    saved->size += size;
    return true;
}

/* Fails the test unless the trace, read again, has the same events and the same least size. */
static void save_and_read_again(snug_heap *heap)
{
    struct saved first = {0}, second = {0};
    snug_heap_result result = SNUG_HEAP_RESULT_INIT;
    snug_model *wrapped, *read;
    snug_plan *plan;
    snug_error err;
    OK(snug_model_of_heap(heap, "heap", &wrapped, NULL));
    OK(snug_model_write(wrapped, NULL, SNUG_OUTPUT_TRACE, append, &first, NULL));
    REQUIRE(snug_model_read(first.text, first.size, "saved", NULL, &read, &err) == SNUG_OK,
            "%s in:\n%s", err.message, first.text);
    OK(snug_model_write(read, NULL, SNUG_OUTPUT_TRACE, append, &second, NULL));
    assert_string_equal(first.text, second.text);
    OK(snug_heap_simulate(heap, NULL, NULL, &result, NULL));
    OK(snug_model_plan(read, NULL, &plan, NULL));
    assert_int_equal(snug_plan_get_info(plan)->peak, result.minimum);
    snug_plan_destroy(plan);
    snug_model_destroy(read);
    snug_model_destroy(wrapped);
}

TEST(a_saved_trace_reads_back)
{
    for (uint64_t seed = 0; seed < seed_count(50); seed++) {
        struct random_heap made;
        OK(random_heap(seed, NULL, &made));
        save_and_read_again(made.heap);
        snug_heap_destroy(made.heap);
    }
}

TEST(any_name_survives_a_trace)
{
    static const char *const NAMES[] = {
        "a,b",    "a;b;c;d;e", "\"",   "\"a\"", " a",    "a ",    " ",     "a\tb",     "a\nb",
        "a\r\nb", "#a",        "=1+1", "'a",    "total", "event", "lower", "\xc3\xa9", "\xc2\xa0z"};
    snug_heap *heap;
    OK(snug_heap_create(NULL, &heap, NULL));
    save_and_read_again(heap);
    for (size_t i = 0; i < COUNT_OF(NAMES); i++) {
        OK(i % 3 ? snug_heap_share(heap, NAMES[i], NAMES[i - 1], NULL)
                 : snug_heap_alloc(heap, NAMES[i], i, NULL));
        OK(snug_heap_free(heap, NAMES[i], NULL));
        save_and_read_again(heap);
    }
    snug_heap_destroy(heap);
}

static snug_status use_heap(const void *algorithm, const snug_allocator *allocator)
{
    struct random_heap made;
    snug_options options = SNUG_OPTIONS_INIT;
    snug_model *model = NULL;
    options.threads = 1;
    snug_status status = random_heap(1, allocator, &made);
    if (status == SNUG_OK)
        status = snug_heap_simulate(made.heap, algorithm, &options, NULL, NULL);
    if (status == SNUG_OK)
        status = snug_model_of_heap(made.heap, "heap", &model, NULL);
    snug_model_destroy(model);
    snug_heap_destroy(made.heap);
    return status;
}

TEST(allocations_may_fail_in_a_long_heap)
{
    snug_heap_algorithm all[] = {{snug_heap_solver, NULL},
                                 {snug_heap_size_runs, NULL},
                                 {snug_heap_temporal, NULL},
                                 {NULL, NULL}};
    fail_each_allocation(use_heap, &(snug_heap_algorithm){snug_heap_best_of, all}, "heap");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(events_that_make_no_sense_are_refused_by_name_and_change_nothing),
        cmocka_unit_test(every_algorithm_takes_an_empty_heap_and_reports_a_missed_capacity),
        cmocka_unit_test(a_callers_algorithm_sees_chunks_and_their_idle_times),
        cmocka_unit_test(a_callers_algorithm_runs_alone_and_inside_others),
        cmocka_unit_test(a_faulty_algorithm_is_caught_wherever_it_runs),
        cmocka_unit_test(a_saved_trace_reads_back),
        cmocka_unit_test(any_name_survives_a_trace),
        cmocka_unit_test(allocations_may_fail_in_a_long_heap),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
