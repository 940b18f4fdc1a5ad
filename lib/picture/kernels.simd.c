#include "picture/kernels.h"
#include "internal.h"
#include "simd.h"

/* Adding this rounds a double to an integer, and leaves that in the low bits. */
#define ROUNDER 0x1.8p52

void VARIANT(mlpeek_tally)(struct widened *values, int64_t count, const struct mlpeek_bins *bins,
                           struct tallies *tallies)
{
    const double width = bins->width;
    const double inverse = 1 / width;
    const double first = (double)bins->first;
    const doubles none = (doubles){0} + (double)bins->count;
    for (int64_t i = 0; i < count; i += DOUBLE_LANES) {
        doubles value = load_doubles(values->values + i);
        /* The quotient only picks the nearest edge; comparing with that edge is exact. */
        doubles edge = value * inverse + ROUNDER - ROUNDER;
        doubles bin = blend_doubles(value < edge * width, edge - (first + 1), edge - first);
        bin = blend_doubles(bin >= 0, lesser_doubles(bin, none), none) + ROUNDER;
        memcpy(values->values + i, &bin, sizeof bin);
    }
    int64_t i = 0;
    for (; i + TALLIES <= count; i += TALLIES) {
        UNROLLED_FOR (int turn = 0; turn < TALLIES; turn++)
            tallies->counts[turn][(uint32_t)load_u64(values->values + i + turn)]++;
    }
    for (; i < count; i++)
        tallies->counts[0][(uint32_t)load_u64(values->values + i)]++;
}

void VARIANT(mlpeek_add_to_bounds)(const struct widened *restrict row, int64_t count,
                                   bool is_first_row, struct bounds *restrict bounds)
{
    for (int64_t i = 0; i < count; i++) {
        int64_t key = ordered_bits((int64_t)load_u64(row->values + i));
        bounds->least[i] = is_first_row ? key : MIN(bounds->least[i], key);
        bounds->greatest[i] = is_first_row ? key : MAX(bounds->greatest[i], key);
    }
}
