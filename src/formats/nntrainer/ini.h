/* NNTrainer's model descriptions (docs/nntrainer.md). */
#ifndef SNUG_FORMATS_NNTRAINER_INI_H
#define SNUG_FORMATS_NNTRAINER_INI_H

#include "formats/model.h"

extern const struct format snug_ini_format;

#endif
