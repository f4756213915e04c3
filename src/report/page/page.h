/* A plan to look at: the interactive page, and the still picture (docs/report.md). */
#ifndef SNUG_REPORT_PAGE_PAGE_H
#define SNUG_REPORT_PAGE_PAGE_H

#include "report/page/scene.h"

/* Whether the plan is drawn beside the layout that the model's runtime would make. */
static inline bool is_compared_with_runtime(const snug_model *model, const snug_plan *plan)
{
    return model->runtime && !plan->is_timed && model->format->runtime_name;
}

/* `own` is that layout. It is NULL if there is none, or if a tiled model stores it. `output` is
 * SNUG_OUTPUT_REPORT or SNUG_OUTPUT_PICTURE. */
snug_status snug_write_drawing(struct pool *scratch, const snug_model *model, const snug_plan *plan,
                               const snug_plan *own, snug_output output, struct out *out,
                               snug_error *err);

snug_status snug_write_picture(struct pool *scratch, const snug_model *model,
                               const struct scenes *scenes, struct out *out);

/* The JSON that web/data.js reads. */
snug_status snug_write_page_data(struct pool *scratch, const snug_model *model,
                                 const struct scenes *scenes, struct out *out);

/* A user's name as the text of an element, in HTML or XML, and no wider than `width`. */
void snug_put_escaped_name(struct out *out, const char *name, size_t width);

/* The file's name. Its folders are left out, since a report may be shared. */
const char *snug_title_of(const snug_model *model);

/* The files of web/ in one piece, which ends with a zero. cmake/embed.cmake defines it. */
extern const unsigned char snug_page_template[];

#endif
