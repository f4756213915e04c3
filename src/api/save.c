/* Saves several files so that all are complete or none appears: each is written to a temporary
 * file, and then all are renamed. */
#include <pthread.h>
#include <signal.h>

#include "api/external_data.h"
#include "api/staged.h"
#include "base/arith.h"

struct file_content {
    const struct writer *writer;
    snug_output output;
};

struct saving {
    struct pool pool;
    const struct writer *writers;
    size_t writer_count;
    VEC(struct staged_file) files;
    VEC(struct file_content) contents; /* For each of `files`. */
    snug_error err;
};

static snug_status locate(struct saving *saving, const struct writer *writer, const char *path)
{
    struct file_content content = {.writer = writer};
    TRY(writer->output_for(writer->subject, path, &content.output, &saving->err));
    PUSH(&saving->pool, saving->contents, content);
    PUSH(&saving->pool, saving->files, STAGED_OF(path));
    struct staged_file *staged = &saving->files.at[saving->files.count - 1];
    TRY(snug_locate_staged(&saving->pool, staged, &saving->err));
    for (const struct staged_file *other = saving->files.at; other < staged; other++)
        if (snug_staged_collide(other, staged))
            return BAD_INPUT(&saving->err, "%s: cannot write it: %s is the same file", path,
                             other->path);
    return SNUG_OK;
}

static snug_status locate_all(struct saving *saving)
{
    for (size_t w = 0; w < saving->writer_count; w++) {
        const struct writer *writer = &saving->writers[w];
        if (writer->path_count && !writer->paths)
            return BAD_INPUT(&saving->err, "the list of paths is NULL");
        for (size_t i = 0; i < writer->path_count; i++)
            TRY(locate(saving, writer, writer->paths[i]));
    }
    return SNUG_OK;
}

static snug_status fill(struct saving *saving, size_t index)
{
    const struct file_content *content = &saving->contents.at[index];
    const struct writer *writer = content->writer;
    struct staged_file *staged = &saving->files.at[index];
    snug_error *err = &saving->err;
    TRY(snug_open_staged(&saving->pool, staged, err));
    snug_status status =
        writer->write(writer->subject, content->output, snug_write_staged, staged, err);
    if (status != SNUG_OK && !staged->error) {
        snug_error_prefix(err, "%s: ", staged->path);
        return status;
    }
    return snug_close_staged(staged, err);
}

static snug_status publish(struct saving *saving)
{
    for (size_t i = 0; i < saving->files.count; i++) {
        snug_status status = snug_publish_staged(&saving->files.at[i], &saving->err);
        if (status == SNUG_OK)
            continue;
        while (i--)
            snug_error_prefix(&saving->err, "%s was written, but ", saving->files.at[i].path);
        return status;
    }
    return SNUG_OK;
}

static snug_status save(struct saving *saving)
{
    TRY(locate_all(saving));
    /* What went into a pipe cannot be taken back, so pipes come last. */
    for (int streams = 0; streams < 2; streams++)
        for (size_t i = 0; i < saving->files.count; i++)
            if (saving->files.at[i].is_stream == streams)
                TRY(fill(saving, i));
    return publish(saving);
}

/* A closed pipe and a limit on file sizes raise signals that would end the caller's process. */
static snug_status save_without_signals(struct saving *saving)
{
    static const int SIGNALS[] = {SIGPIPE, SIGXFSZ};
    sigset_t set, before, pending;
    sigemptyset(&set);
    for (size_t i = 0; i < COUNT_OF(SIGNALS); i++)
        sigaddset(&set, SIGNALS[i]);
    pthread_sigmask(SIG_BLOCK, &set, &before);
    snug_status status = save(saving);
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

snug_status snug_save_files(const snug_allocator *allocator, const struct writer *writers,
                            size_t writer_count, snug_error *err)
{
    struct saving saving = {
        .pool = snug_pool(allocator), .writers = writers, .writer_count = writer_count};
    snug_status status = allocator ? save_without_signals(&saving)
                                   : BAD_INPUT(&saving.err, "what is to be saved is NULL");
    for (size_t i = 0; i < saving.files.count; i++)
        snug_discard_staged(&saving.files.at[i]);
    snug_pool_free(&saving.pool);
    return snug_conclude(status, &saving.err, err);
}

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

struct writer snug_writer_of(const struct planned *planned, const char *const *paths,
                             size_t path_count)
{
    return (struct writer){planned, output_for, write_planned, paths, path_count};
}

/* A model with external data is two files. */
static snug_status save_with_data(struct pool *pool, const struct planned *planned,
                                  const char *const *paths, size_t path_count, snug_error *err)
{
    struct writer *writers;
    NEED(writers = snug_alloc(pool, path_count, 2 * sizeof *writers));
    for (size_t i = 0; i < path_count; i++) {
        snug_output output;
        TRY(output_for(planned, paths[i], &output, err));
        if (output == SNUG_OUTPUT_MODEL)
            TRY(snug_writers_with_data(pool, *planned, &paths[i], &writers[2 * i], err));
        else
            writers[2 * i] = snug_writer_of(planned, &paths[i], 1);
    }
    return snug_save_files(&pool->allocator, writers, 2 * path_count, err);
}

snug_status snug_model_save(const snug_model *model, const snug_plan *plan,
                            const char *const *paths, size_t path_count, snug_error *err)
{
    struct planned planned = {model, plan};
    if (!model || !model->external_data || !paths) {
        struct writer writer = snug_writer_of(&planned, paths, path_count);
        return snug_save_files(model ? &model->pool.allocator : NULL, &writer, 1, err);
    }
    snug_error own = {0};
    struct pool pool = snug_pool(&model->pool.allocator);
    snug_status status = save_with_data(&pool, &planned, paths, path_count, &own);
    snug_pool_free(&pool);
    return snug_conclude(status, &own, err);
}
