/* How two tensors differ, in constant memory. */
#ifndef MLPEEK_COMPARE_H
#define MLPEEK_COMPARE_H

#include <mlpeek/tensor.h>

/* Finite values match if |actual - expected| <= absolute + relative * |expected|. */
struct mlpeek_tolerance {
    double absolute;
    double relative;
};

struct mlpeek_difference {
    int64_t count;
    int64_t mismatches;
    int64_t nonfinite_disagreements; /* the mismatches with one NaN, or an Inf that has no equal */
    int64_t finite;                  /* the pairs in which both are */
    int64_t first_mismatch;          /* its position in order, or -1 */
    /* The rest are over the finite pairs. */
    int64_t max_abs_at; /* the first position with the largest error; -1 if there is no error */
    double max_abs;
    double nmse;   /* the sum of squared errors over that of `expected`; 0 if there is no error */
    double cosine; /* NaN if either is all zeros */
    double expected_rms;
    double expected_absmax;
};

/*
 * The shapes must be the same but for axes of 1. The result does not depend on the number of
 * threads. Progress and the limit on threads are those of `actual_reader`.
 */
MLPEEK_API struct mlpeek_error mlpeek_tensor_compare(const struct mlpeek_tensor *actual,
                                                     const struct mlpeek_reader *actual_reader,
                                                     const struct mlpeek_tensor *expected,
                                                     const struct mlpeek_reader *expected_reader,
                                                     const struct mlpeek_tolerance *tolerance,
                                                     struct mlpeek_difference *difference);

#endif
