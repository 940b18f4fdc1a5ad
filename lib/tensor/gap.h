/* How far apart two runs of values are, in a form that merges. */
#ifndef MLPEEK_TENSOR_GAP_H
#define MLPEEK_TENSOR_GAP_H

#include "tensor/widen.h"

#include <mlpeek/compare.h>

#define NOWHERE INT64_MAX

/* long double holds every 64-bit integer, and the square of every double. */
struct gap {
    int64_t mismatches;
    int64_t first_mismatch;
    int64_t nonfinite; /* pairs that hold a NaN or Inf; what follows leaves them out */
    int64_t disagreements;
    int64_t max_abs_at;
    long double max_abs;
    long double expected_absmax;
    long double error_squares;
    long double actual_squares;
    long double expected_squares;
    long double products;
};

#define NO_GAP ((struct gap){.first_mismatch = NOWHERE, .max_abs_at = NOWHERE})

/* It works in double, so its sums can overflow or vanish where the values are f64. */
typedef void gap_kernel(const struct widened *actual, const struct widened *expected, int64_t count,
                        struct mlpeek_tolerance tolerance, struct gap *gap);
gap_kernel ISA_VARIANTS(mlpeek_gap);

#endif
