/* The target file, which describes a machine's memories and speeds. */
#ifndef SNUG_FORMATS_NATIVE_TARGET_TARGET_FILE_H
#define SNUG_FORMATS_NATIVE_TARGET_TARGET_FILE_H

#include "formats/codec/text/text.h"
#include "snugfit/target.h"

/* The caller destroys `*target`, whatever the outcome. */
snug_status snug_read_target(struct pool *scratch, const struct text *text, snug_target **target,
                             snug_error *err);

#endif
