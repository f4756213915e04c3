/* The public calls that solve and check instances of the IOPDDL contest. */
#include "api/files.h"
#include "base/options.h"
#include "formats/iopddl/iopddl.h"
#include "report/json.h"
#include "report/summary.h"
#include "solve/strategy/choices.h"

bool snug_model_is_instance(const snug_model *model)
{
    return model && model->choices;
}

static snug_status begin_answer(const snug_model *model, const snug_options *given,
                                snug_options *options, snug_answer **answer, snug_error *err)
{
    snug_options own = SNUG_OPTIONS_INIT;
    if (!model)
        return BAD_INPUT(err, "the model is NULL");
    if (!model->choices)
        return BAD_INPUT(err, "%s: this is not an IOPDDL instance", model->name);
    TRY(snug_take_struct(&own, given, "snug_options", err));
    if (own.capacity == SNUG_UNSET)
        own.capacity = model->usage_limit;
    TRY(snug_take_options(options, &own, err));
    if (options->target || options->recompute)
        return BAD_INPUT(err, "%s: an instance takes no target and no recomputation", model->name);
    struct pool pool = snug_pool(options->allocator);
    NEW(&pool, *answer, 1);
    **answer = (snug_answer){.pool = pool,
                             .model = model,
                             .choice = SNUG_CHOICE_INIT,
                             .capacity = options->capacity,
                             .reserve = options->reserve,
                             .limit = snug_usable_capacity(options)};
    NEW(&(*answer)->pool, (*answer)->strategies, model->choices->nodes.count);
    return SNUG_OK;
}

static snug_status hand_out(snug_status status, snug_answer *made, snug_answer **answer)
{
    if (answer)
        *answer = status == SNUG_OK ? made : NULL;
    if (!answer || status != SNUG_OK)
        snug_answer_destroy(made);
    return status;
}

snug_status snug_instance_solve(const snug_model *model, const snug_options *options,
                                snug_answer **answer, snug_error *err)
{
    REFUSE_NULL(answer, err);
    snug_error own = {0};
    snug_options taken;
    snug_answer *made = NULL;
    snug_status status = begin_answer(model, options, &taken, &made, &own);
    if (status == SNUG_OK) {
        status = snug_choose(model->choices, &taken, made->strategies, &made->choice, &own);
        if (status != SNUG_OK)
            snug_error_prefix(&own, "%s: ", model->name);
    }
    return snug_conclude(hand_out(status, made, answer), &own, err);
}

static snug_status check_file(struct pool *scratch, const char *path, const snug_options *options,
                              snug_answer *answer, snug_error *err)
{
    struct bytes bytes;
    struct text text;
    if (!path)
        return BAD_INPUT(err, "%s: an instance carries no answer, so name an answer file too",
                         answer->model->name);
    answer->only_checked = true;
    TRY(snug_read_file(scratch, path, &bytes, err));
    TRY(snug_decode_text(scratch, snug_name_of_path(path), bytes, &text, err));
    snug_status status = snug_check_answer(scratch, &text, options, answer, err);
    if (status == SNUG_FAULT)
        snug_error_prefix(err, "%s: ", text.name);
    return status;
}

snug_status snug_instance_check(const snug_model *model, const char *path,
                                const snug_options *options, snug_answer **answer, snug_error *err)
{
    snug_error own = {0};
    snug_options taken;
    snug_answer *made = NULL;
    snug_status status = begin_answer(model, options, &taken, &made, &own);
    if (status == SNUG_OK) {
        struct pool scratch = snug_pool(taken.allocator);
        status = check_file(&scratch, path, &taken, made, &own);
        snug_pool_free(&scratch);
    }
    return snug_conclude(hand_out(status, made, answer), &own, err);
}

const uint32_t *snug_answer_get_strategies(const snug_answer *answer, size_t *count)
{
    if (count)
        *count = answer ? answer->model->choices->nodes.count : 0;
    return answer ? answer->strategies : NULL;
}

const snug_choice *snug_answer_get_choice(const snug_answer *answer)
{
    return answer ? &answer->choice : NULL;
}

static snug_status write_output(const snug_answer *answer, snug_output output, struct out *out,
                                snug_error *err)
{
    if (!answer || !out->sink)
        return BAD_INPUT(err, "the answer or the sink is NULL");
    if (output == SNUG_OUTPUT_PLAN)
        snug_write_answer(answer, out);
    else if (output == SNUG_OUTPUT_SUMMARY)
        snug_summarise_answer(answer, out);
    else if (output == SNUG_OUTPUT_JSON)
        snug_write_json_answer(answer, out);
    else
        return BAD_INPUT(err, "an answer can be written only as .json or as a summary");
    return snug_flush(out) ? SNUG_OK : sink_failed(err);
}

snug_status snug_answer_write(const snug_answer *answer, snug_output output, snug_sink_fn sink,
                              void *context, snug_error *err)
{
    snug_error own = {0};
    struct out out = {.sink = sink, .context = context};
    return snug_conclude(write_output(answer, output, &out, &own), &own, err);
}

static snug_status output_for(const void *subject, const char *path, snug_output *output,
                              snug_error *err)
{
    const snug_answer *answer = subject;
    return answer ? snug_model_output_for(answer->model, path, true, output, err)
                  : BAD_INPUT(err, "the answer is NULL");
}

static snug_status write_file(const void *answer, snug_output output, snug_sink_fn sink,
                              void *context, snug_error *err)
{
    return snug_answer_write(answer, output, sink, context, err);
}

snug_status snug_answer_save(const snug_answer *answer, const char *const *paths, size_t path_count,
                             snug_error *err)
{
    struct writer writer = {answer, output_for, write_file, paths, path_count};
    return snug_save_files(answer ? &answer->pool.allocator : NULL, &writer, 1, err);
}

void snug_answer_destroy(snug_answer *answer)
{
    if (answer) {
        struct pool pool = answer->pool; /* The answer lies in its own pool. */
        snug_pool_free(&pool);
    }
}
