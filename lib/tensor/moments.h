/* Statistics of part of a tensor, in a form that merges without losing accuracy. */
#ifndef MLPEEK_TENSOR_MOMENTS_H
#define MLPEEK_TENSOR_MOMENTS_H

#include "isa.h"

#include <math.h>
#include <stdint.h>

/* long double holds every 64-bit integer, and the square of every double. */
struct moments {
    int64_t finite;
    int64_t nan;
    int64_t posinf;
    int64_t neginf;
    int64_t zeros;
    long double min;
    long double max;
    long double sum;
    /* The mean is kept as an offset from one of the elements, so a large mean cancels exactly. */
    long double pivot;
    long double mean_offset;
    long double spread; /* the sum of squared distances from the mean */
};

#define NO_MOMENTS ((struct moments){.min = INFINITY, .max = -INFINITY})

/* Takes the sums of the finite values' distances from the pivot, and of their squares. */
static inline void set_spread(struct moments *moments, long double deviations, long double squares)
{
    if (moments->finite > 0) {
        moments->mean_offset = deviations / (long double)moments->finite;
        moments->spread = squares - deviations * moments->mean_offset;
    }
}

/* It takes at most PIECE_ELEMENTS values. */
typedef void moments_kernel(const float *values, int64_t count, struct moments *moments);
moments_kernel ISA_VARIANTS(mlpeek_f32_moments);

#endif
