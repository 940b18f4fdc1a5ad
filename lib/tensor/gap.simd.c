/* The comparison kernel. */
#include "tensor/gap.h"
#include "internal.h"
#include "simd.h"

#include <math.h>

/* What each lane has seen. Indexes are doubles, which every instruction set can compare. */
struct lanes {
    longs mismatches;
    longs nonfinite;
    longs disagreements;
    doubles first_mismatch;
    doubles max_abs;
    doubles max_abs_at;
    doubles expected_absmax;
    doubles error_squares;
    doubles actual_squares;
    doubles expected_squares;
    doubles products;
};

INLINE struct lanes scan(const double *actual, const double *expected, int64_t count,
                         struct mlpeek_tolerance tolerance, bool expects_nonfinite)
{
    static const double lane_indexes[8] = {0, 1, 2, 3, 4, 5, 6, 7};
    const doubles nowhere = (doubles){0} + WIDE_ELEMENTS;
    struct lanes lanes = {.first_mismatch = nowhere};
    doubles index = load_doubles(lane_indexes);
    for (int64_t i = 0; i < count; i += DOUBLE_LANES, index += (int)DOUBLE_LANES) {
        doubles a = load_doubles(actual + i);
        doubles e = load_doubles(expected + i);
        longs disagrees = {0};
        if (expects_nonfinite) {
            longs finite = (magnitudes(a) < INFINITY) & (magnitudes(e) < INFINITY);
            disagrees = ~finite & (a != e) & (are_numbers(a) | are_numbers(e));
            lanes.nonfinite -= ~finite;
            lanes.disagreements -= disagrees;
            a = blend_doubles(finite, a, (doubles){0});
            e = blend_doubles(finite, e, (doubles){0});
        }
        doubles error = magnitudes(a - e);
        /* In this order nothing is fused, so the limit rounds as numpy's does. */
        longs differs =
            (error > magnitudes(e * tolerance.relative) + tolerance.absolute) | disagrees;
        lanes.mismatches -= differs;
        lanes.first_mismatch =
            lesser_doubles(lanes.first_mismatch, blend_doubles(differs, index, nowhere));
        lanes.max_abs_at = blend_doubles(error > lanes.max_abs, index, lanes.max_abs_at);
        lanes.max_abs = greater_doubles(lanes.max_abs, error);
        lanes.expected_absmax = greater_doubles(lanes.expected_absmax, magnitudes(e));
        lanes.error_squares += error * error;
        lanes.actual_squares += a * a;
        lanes.expected_squares += e * e;
        lanes.products += a * e;
    }
    return lanes;
}

void VARIANT(mlpeek_gap)(const struct widened *actual, const struct widened *expected,
                         int64_t count, struct mlpeek_tolerance tolerance, struct gap *gap)
{
    struct lanes lanes = scan(actual->values, expected->values, count, tolerance, false);
    if (!isfinite(add_double_lanes(lanes.error_squares)))
        lanes = scan(actual->values, expected->values, count, tolerance, true);

    *gap = NO_GAP;
    double first_mismatch = WIDE_ELEMENTS;
    double max_abs = 0;
    double expected_absmax = 0;
    UNROLLED_FOR (int lane = 0; lane < DOUBLE_LANES; lane++) {
        gap->mismatches += lanes.mismatches[lane];
        gap->nonfinite += lanes.nonfinite[lane];
        gap->disagreements += lanes.disagreements[lane];
        first_mismatch = MIN(first_mismatch, lanes.first_mismatch[lane]);
        expected_absmax = MAX(expected_absmax, lanes.expected_absmax[lane]);
        max_abs = MAX(max_abs, lanes.max_abs[lane]);
    }
    doubles places =
        blend_doubles(lanes.max_abs == max_abs, lanes.max_abs_at, (doubles){0} + WIDE_ELEMENTS);
    double max_abs_at = places[0];
    UNROLLED_FOR (int lane = 1; lane < DOUBLE_LANES; lane++)
        max_abs_at = MIN(max_abs_at, places[lane]);

    gap->first_mismatch = gap->mismatches ? (int64_t)first_mismatch : NOWHERE;
    gap->max_abs_at = max_abs > 0 ? (int64_t)max_abs_at : NOWHERE;
    gap->max_abs = max_abs;
    gap->expected_absmax = expected_absmax;
    gap->error_squares = add_double_lanes(lanes.error_squares);
    gap->actual_squares = add_double_lanes(lanes.actual_squares);
    gap->expected_squares = add_double_lanes(lanes.expected_squares);
    gap->products = add_double_lanes(lanes.products);
}
