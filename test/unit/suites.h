#ifndef MLPEEK_TEST_SUITES_H
#define MLPEEK_TEST_SUITES_H

#include "oracle.h"

#include <check.h>
#include <mlpeek/tensor.h>

#define ASSERT_OK(call) ck_assert_int_eq((call).code, MLPEEK_OK)

void add_codec_tests(TCase *tests);
void add_walk_tests(TCase *tests);
void add_stats_tests(TCase *tests);
void add_compare_tests(TCase *tests);
void add_trees_tests(TCase *tests);
void add_memory_tests(TCase *tests);

/* Reads this very process, the way that a debugged one is read. */
struct mlpeek_reader own_memory(int threads);

/* A contiguous one-dimensional tensor. */
struct mlpeek_tensor vector_of(enum ggml_type type, const void *data, int64_t count);

/* Selects the index'th instruction set; false past the last. */
bool use_isa(int index);

#endif
