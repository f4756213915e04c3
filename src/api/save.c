/* Saves files so that all appear whole, or none does: each is drafted, and then all are renamed. */
#include <pthread.h>
#include <signal.h>

#include "api/draft.h"
#include "base/arith.h"

enum {
    MAX_OPEN_DRAFTS = 64
};

struct saving {
    struct pool pool;
    const struct writer *writer;
    VEC(struct draft) drafts;
    snug_output *outputs;
    snug_error err;
};

static snug_status locate(struct saving *saving, const char *const *paths, size_t count)
{
    const struct writer *writer = saving->writer;
    if (!writer->allocator || (count && !paths))
        return BAD_INPUT(&saving->err, "what is to be saved, or the list of paths, is NULL");
    NEW(&saving->pool, saving->outputs, count);
    for (size_t i = 0; i < count; i++) {
        TRY(writer->output_for(writer->subject, paths[i], &saving->outputs[i], &saving->err));
        PUSH(&saving->pool, saving->drafts, DRAFT_OF(paths[i]));
        TRY(snug_locate_draft(&saving->pool, &saving->drafts.at[i], &saving->err));
        for (size_t k = 0; k < i; k++)
            if (snug_drafts_collide(&saving->drafts.at[k], &saving->drafts.at[i]))
                return BAD_INPUT(&saving->err, "%s: cannot write it: %s is the same file", paths[i],
                                 paths[k]);
    }
    return SNUG_OK;
}

static snug_status fill(struct saving *saving, size_t index)
{
    const struct writer *writer = saving->writer;
    struct draft *draft = &saving->drafts.at[index];
    snug_error *err = &saving->err;
    TRY(snug_open_draft(&saving->pool, draft, err));
    snug_status status =
        writer->write(writer->subject, saving->outputs[index], snug_write_draft, draft, err);
    if (status != SNUG_OK && !draft->error) {
        snug_error_prefix(err, "%s: ", draft->path);
        return status;
    }
    TRY(snug_flush_draft(draft, err));
    if (draft->is_stream || index >= MAX_OPEN_DRAFTS)
        TRY(snug_close_draft(&saving->pool, draft, err));
    return SNUG_OK;
}

static snug_status publish(struct saving *saving)
{
    struct draft *drafts = saving->drafts.at;
    size_t count = saving->drafts.count, done = 0;
    snug_status status = SNUG_OK;
    while (done < count &&
           (status = snug_publish_draft(&drafts[done], done + 1 < count, &saving->err)) == SNUG_OK)
        done++;
    while (status != SNUG_OK && done--)
        if (!snug_withdraw_draft(&drafts[done]))
            snug_error_prefix(&saving->err, "%s was written, but ", drafts[done].path);
    return status;
}

static snug_status save(struct saving *saving, const char *const *paths, size_t count)
{
    TRY(locate(saving, paths, count));
    /* What went into a pipe cannot be taken back, so pipes come last. */
    for (int streams = 0; streams < 2; streams++)
        for (size_t i = 0; i < saving->drafts.count; i++)
            if (saving->drafts.at[i].is_stream == streams)
                TRY(fill(saving, i));
    for (size_t i = 0; i < saving->drafts.count; i++)
        TRY(snug_close_draft(&saving->pool, &saving->drafts.at[i], &saving->err));
    return publish(saving);
}

/* A closed pipe and a limit on file sizes raise signals that would end the caller's process. */
static snug_status save_without_signals(struct saving *saving, const char *const *paths,
                                        size_t count)
{
    static const int SIGNALS[] = {SIGPIPE, SIGXFSZ};
    sigset_t set, before, pending;
    sigemptyset(&set);
    for (size_t i = 0; i < COUNT_OF(SIGNALS); i++)
        sigaddset(&set, SIGNALS[i]);
    pthread_sigmask(SIG_BLOCK, &set, &before);
    snug_status status = save(saving, paths, count);
    sigpending(&pending);
    for (size_t i = 0; i < COUNT_OF(SIGNALS) && status == SNUG_IO_ERROR; i++) {
        int taken;
        sigemptyset(&set);
        sigaddset(&set, SIGNALS[i]);
        if (sigismember(&pending, SIGNALS[i]) && !sigismember(&before, SIGNALS[i]))
            sigwait(&set, &taken);
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return status;
}

snug_status snug_save_files(const struct writer *writer, const char *const *paths,
                            size_t path_count, snug_error *err)
{
    struct saving saving = {.pool = snug_pool(writer->allocator), .writer = writer};
    snug_status status = save_without_signals(&saving, paths, path_count);
    for (size_t i = 0; i < saving.drafts.count; i++)
        snug_discard_draft(&saving.drafts.at[i]);
    snug_pool_free(&saving.pool);
    return snug_conclude(status, &saving.err, err);
}

struct planned {
    const snug_model *model;
    const snug_plan *plan;
};

static snug_status output_for(const void *subject, const char *path, snug_output *output,
                              snug_error *err)
{
    const struct planned *planned = subject;
    return snug_model_output_for(planned->model, path, planned->plan, output, err);
}

static snug_status write_planned(const void *subject, snug_output output, snug_sink_fn sink,
                                 void *context, snug_error *err)
{
    const struct planned *planned = subject;
    return snug_model_write(planned->model, planned->plan, output, sink, context, err);
}

snug_status snug_model_save(const snug_model *model, const snug_plan *plan,
                            const char *const *paths, size_t path_count, snug_error *err)
{
    struct planned planned = {model, plan};
    struct writer writer = {&planned, model ? &model->pool.allocator : NULL, output_for,
                            write_planned};
    return snug_save_files(&writer, paths, path_count, err);
}
