/* The real ggml, as the oracle for the unit tests and the peer for the benchmark. */
#ifndef MLPEEK_TEST_ORACLE_H
#define MLPEEK_TEST_ORACLE_H

#include "../fixtures/fixture.h"

#include <mlpeek/codec.h>

struct oracle {
    const struct mlpeek_format *format;
    const void *grid;         /* ggml's own */
    ggml_to_float_t to_float; /* NULL for plain types and q8_1 */
};

/* The format is NULL if mlpeek has none for this type. */
struct oracle oracle_for(enum ggml_type type);

/* Bit for bit, except that all NaNs are equal. */
bool same_floats(const float *left, const float *right, size_t count);

#endif
