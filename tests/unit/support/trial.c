#include "support/trial.h"

#include <limits.h>
#include <stdio.h>
#include <unistd.h>

static void *resize(void *context, void *memory, size_t size)
{
    struct trial *trial = context;
    if (!size) {
        trial->live -= memory != NULL;
        free(memory);
        return NULL;
    }
    long left = --trial->countdown;
    if (left == 0 || (left < 0 && trial->hardship.keeps_failing))
        return NULL;
    trial->live += !memory;
    trial->granted++;
    return realloc(memory, size);
}

void start_trial(struct trial *trial, const struct story *story, struct hardship hardship)
{
    *trial = (struct trial){.story = story,
                            .hardship = hardship,
                            .allocator = {resize, trial},
                            .load = SNUG_LOAD_OPTIONS_INIT,
                            .options = SNUG_OPTIONS_INIT};
    (void)snprintf(trial->file, sizeof trial->file, "trial-%ld-%p.json", (long)getpid(),
                   (void *)trial);
    trial->load.allocator = trial->options.allocator = &trial->allocator;
    trial->options.threads = hardship.threads;
    trial->options.effort = 0;
    if (story->choose_options)
        story->choose_options(trial);
}

void run_stages(struct trial *trial, int first, int end)
{
    for (int i = first; i < end && trial->story->stages[i] && !*trial->complaint; i++) {
        trial->options.target = trial->own.target;
        trial->story->stages[i](trial);
    }
}

void end_trial(struct trial *trial, const struct objects *borrowed)
{
#define OWN(object) (borrowed && borrowed->object ? NULL : trial->own.object)
    snug_answer_destroy(OWN(answer));
    snug_sharded_destroy(OWN(sharded));
    snug_plan_destroy(OWN(plan));
    snug_model_destroy(OWN(tiled));
    snug_model_destroy(OWN(model));
    snug_choices_destroy(OWN(choices));
    snug_manager_destroy(OWN(manager));
    snug_heap_destroy(OWN(heap));
    snug_target_destroy(OWN(target));
    snug_graph_destroy(OWN(step));
    snug_graph_destroy(OWN(graph));
    (void)remove(trial->file);
    if (trial->live && !*trial->complaint)
        (void)snprintf(trial->complaint, sizeof trial->complaint, "%s: %ld blocks are left",
                       trial->story->name, (long)trial->live);
}

bool digest(void *context, const void *data, size_t size)
{
    struct trial *trial = context;
    for (size_t i = 0; i < size; i++)
        trial->pending = (trial->pending ^ ((const uint8_t *)data)[i]) * 1099511628211U + 1;
    return true;
}

static long doomed_allocation(const struct trial *trial)
{
    const struct hardship *hardship = &trial->hardship;
    return hardship->first ? hardship->first + trial->attempt * hardship->stride : LONG_MAX;
}

static void begin_attempt(struct trial *trial)
{
    trial->countdown = doomed_allocation(trial);
    trial->needed_seen = 0;
    trial->pending = trial->digest;
    trial->err.status = SNUG_OK;
    *trial->err.message = '\0';
}

void begin_call(struct trial *trial, const char *function)
{
    trial->function = function;
    trial->attempt = 0;
    if (trial->hardship.on_call)
        trial->hardship.on_call(function);
    begin_attempt(trial);
}

void digest_result(struct trial *trial, const void *data, size_t size)
{
    digest(trial, data, size);
    trial->digest = trial->pending;
}

/* Each argument is NULL twice: with an error to fill in, and with none. */
snug_error *error_of(struct trial *trial)
{
    return trial->hardship.passes_null && trial->attempt % 2 && !trial->is_algorithm ? NULL
                                                                                     : &trial->err;
}

bool is_spared(struct trial *trial)
{
    return trial->needed_seen++ != trial->attempt / 2 || !trial->hardship.passes_null;
}

bool must_repeat(struct trial *trial, snug_status status, snug_status expected)
{
    bool had_null = trial->hardship.passes_null && trial->needed_seen > trial->attempt / 2;
    bool lacked_memory = trial->countdown <= 0;
    expected = had_null ? SNUG_BAD_INPUT : lacked_memory ? SNUG_NO_MEMORY : expected;
    bool is_told = status == SNUG_OK || !error_of(trial) || trial->is_algorithm ||
                   (trial->err.status == status && *trial->err.message);
    if (status != expected || !is_told) {
        (void)snprintf(trial->complaint, sizeof trial->complaint,
                       "%s: %s, attempt %ld, allocation %ld: status %d for %d: '%s'",
                       trial->story->name, trial->function, trial->attempt,
                       doomed_allocation(trial), status, expected, trial->err.message);
        return false;
    }
    if (!had_null && !lacked_memory) {
        trial->digest = trial->pending;
        return false;
    }
    trial->attempt++;
    begin_attempt(trial);
    return true;
}
