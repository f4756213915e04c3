/* MiniMalloc's CSV of buffers (docs/formats.md). */
#ifndef SNUG_FORMATS_NATIVE_CSV_CSV_H
#define SNUG_FORMATS_NATIVE_CSV_CSV_H

#include "formats/model.h"

extern const struct format snug_csv_format;

snug_status snug_write_csv(struct pool *scratch, const snug_model *model, const snug_plan *plan,
                           struct out *out);

#endif
