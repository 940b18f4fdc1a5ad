/* Values of any type as doubles, so that one kernel serves them all. */
#ifndef MLPEEK_TENSOR_WIDEN_H
#define MLPEEK_TENSOR_WIDEN_H

#include "isa.h"

#include <mlpeek/codec.h>

/* Two of these stay in the L1 cache. */
#define WIDE_ELEMENTS 1024

struct widened {
    _Alignas(64) double values[WIDE_ELEMENTS];
};

/* Converts `count` values from `first` on, and fills the last vector up with zeros. */
typedef void widen_kernel(enum mlpeek_value_type type, const void *values, int64_t first,
                          int64_t count, struct widened *widened);
widen_kernel ISA_VARIANTS(mlpeek_widen);

static inline void widen(enum mlpeek_value_type type, const void *values, int64_t first,
                         int64_t count, struct widened *widened)
{
    static widen_kernel *const kernels[] = {ISA_VARIANTS(mlpeek_widen)};
    kernels[mlpeek_isa_index](type, values, first, count, widened);
}

#endif
