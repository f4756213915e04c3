/* Finds the line of the user's program that an instruction's metadata names. */
#include "base/arith.h"
#include "formats/hlo/module.h"

static uint64_t number_in(struct slice fields, const char *key)
{
    int64_t number = snug_hlo_number_in(fields, key, 0);
    return number > 0 ? (uint64_t)number : 0;
}

static struct slice row_of(const slice_vec *table, uint64_t id)
{
    return id && id <= table->count ? table->at[id - 1] : (struct slice){NULL, NULL};
}

snug_status snug_hlo_source(struct pool *pool, const struct module *module,
                            const struct instruction *instruction, const char **source)
{
    struct slice metadata = snug_hlo_attribute(instruction->attributes, "metadata");
    struct slice frame = row_of(&module->stack_frames, number_in(metadata, "stack_frame_id"));
    struct slice location = row_of(&module->file_locations, number_in(frame, "file_location_id"));
    struct slice file = location.begin
                            ? row_of(&module->file_names, number_in(location, "file_name_id"))
                            : snug_hlo_attribute(metadata, "source_file");
    *source = NULL;
    if (!file.begin || file.end - file.begin < 3 || *file.begin != '"')
        return SNUG_OK;
    const char *name = --file.end;
    while (name > file.begin + 1 && name[-1] != '/' && name[-1] != '\\')
        name--;
    NEED(*source = snug_format(pool, "%.*s:%" PRIu64, (int)MIN(file.end - name, 200), name,
                               location.begin ? number_in(location, "line")
                                              : number_in(metadata, "source_line")));
    return SNUG_OK;
}
