/* Small helpers for the whole library. */
#ifndef MLPEEK_INTERNAL_H
#define MLPEEK_INTERNAL_H

#include <errno.h>
#include <mlpeek/base.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

#define SUCCESS ((struct mlpeek_error){MLPEEK_OK, 0})
#define FAILURE(code, detail) ((struct mlpeek_error){(code), (uint64_t)(detail)})
#define OUT_OF_MEMORY FAILURE(MLPEEK_SYSTEM, ENOMEM)

#define RETURN_IF_FAILED(call)                \
    do {                                      \
        struct mlpeek_error failure = (call); \
        if (failure.code != MLPEEK_OK)        \
            return failure;                   \
    } while (0)

static inline int64_t divide_up(int64_t dividend, int64_t divisor)
{
    return (dividend + divisor - 1) / divisor;
}

#endif
