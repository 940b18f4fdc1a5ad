/* The vector loops behind the pictures. */
#ifndef MLPEEK_PICTURE_KERNELS_H
#define MLPEEK_PICTURE_KERNELS_H

#include "tensor/widen.h"

#include <mlpeek/picture.h>

/* Neighbours take turns among these, since adding twice to one counter has to wait. */
#define TALLIES 8

/* The place after the last bin counts the values that are in none. */
struct tallies {
    uint32_t counts[TALLIES][MLPEEK_MAX_BINS + 1];
};

/* It overwrites the values. */
typedef void tally_kernel(struct widened *values, int64_t count, const struct mlpeek_bins *bins,
                          struct tallies *tallies);
tally_kernel ISA_VARIANTS(mlpeek_tally);

/* Turns a double's bits into an integer of the same order, with NaNs at both ends; and back. */
static inline int64_t ordered_bits(int64_t bits)
{
    return bits < 0 ? bits ^ INT64_MAX : bits;
}

/* The least and greatest in each column, as ordered_bits. */
struct bounds {
    _Alignas(64) int64_t least[WIDE_ELEMENTS];
    _Alignas(64) int64_t greatest[WIDE_ELEMENTS];
};

typedef void bounds_kernel(const struct widened *row, int64_t count, bool is_first_row,
                           struct bounds *bounds);
bounds_kernel ISA_VARIANTS(mlpeek_add_to_bounds);

#endif
