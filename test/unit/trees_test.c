#include "suites.h"

#include <math.h>
#include <mlpeek/tensor.h>
#include <mlpeek/trees.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define NODES 7

struct stored_node {
    int32_t parent, left, right;
    uint32_t feature;
    float value;
};

static struct stored_node stored[NODES];
static struct {
    int32_t nodes, zero;
    struct stored_node *start, *end;
} header;

static struct mlpeek_tree_column column(uint32_t offset)
{
    return (struct mlpeek_tree_column){1, {8}, 0, sizeof(struct stored_node), offset};
}

static struct mlpeek_error read_stored(int32_t count, struct mlpeek_tree *tree)
{
    header.nodes = count, header.start = stored, header.end = stored + count;
    struct mlpeek_tree_plan plan = {.deleted_at = 4, .features_at = 4, .width_at = 4};
    plan.columns[MLPEEK_TREE_PARENT] = column(0);
    plan.columns[MLPEEK_TREE_LEFT] = column(4);
    plan.columns[MLPEEK_TREE_RIGHT] = column(8);
    plan.columns[MLPEEK_TREE_FEATURE] = column(12);
    plan.columns[MLPEEK_TREE_THRESHOLD] = plan.columns[MLPEEK_TREE_LEAF] = column(16);
    struct mlpeek_reader reader = own_memory(1);
    return mlpeek_tree_init(&reader, &plan, (uintptr_t)&header, tree);
}

static char *text_of(const struct mlpeek_tree *tree)
{
    char *text;
    struct mlpeek_tree_options options = {.only_node = -1};
    if (mlpeek_tree_text(tree, &options, &text).code)
        ck_abort_msg("no text");
    return text;
}

START_TEST(numbers_read_as_printf_gives_them)
{
    const float edges[] = {0, 1e-4F, 1.0001e-4F, 0.1F, 1, 0x1p23F - 0.5F, 0x1p23F, INFINITY, NAN};
    struct mlpeek_tree tree;
    stored[0] = (struct stored_node){-1, -1, -1, 0, 0};
    ASSERT_OK(read_stored(1, &tree));
    float *leaf = (float *)tree.nodes[0].leaf;
    srand48(5);
    for (size_t trial = 0; trial < 200000; trial++) {
        /* Short mantissas land on ties. */
        float mantissa = (float)(mrand48() >> (trial % 2 ? 8 : 20));
        *leaf = trial < sizeof edges / sizeof edges[0]
                    ? edges[trial]
                    : ldexpf(mantissa, (int)(lrand48() % 50) - 42);
        char expected[64], *text = text_of(&tree);
        (void)snprintf(expected, sizeof expected, "0:leaf=%.9g\n", *leaf);
        if (strcmp(text, expected) != 0)
            ck_assert_str_eq(text, expected);
        mlpeek_text_free(text);
    }
    mlpeek_tree_deinit(&tree);
}
END_TEST

START_TEST(any_changed_link_is_refused)
{
    for (int32_t wrong = -2; wrong <= NODES; wrong++) {
        for (int32_t id = 0; id < NODES; id++)
            stored[id] = (struct stored_node){(id + 1) / 2 - 1, id < 3 ? 2 * id + 1 : -1,
                                              id < 3 ? 2 * id + 2 : -1, 0, 1};
        int32_t *link = _i % 2 ? &stored[_i / 2].right : &stored[_i / 2].left;
        bool is_right = *link == wrong;
        *link = wrong;
        struct mlpeek_tree tree;
        ck_assert_int_eq(read_stored(NODES, &tree).code, is_right ? MLPEEK_OK : MLPEEK_INVALID);
        ck_assert(!is_right || (tree.leaf_count == 4 && tree.depth == 2));
        mlpeek_tree_deinit(&tree);
    }
}
END_TEST

void add_trees_tests(TCase *tests)
{
    tcase_add_test(tests, numbers_read_as_printf_gives_them);
    tcase_add_loop_test(tests, any_changed_link_is_refused, 0, 6);
}
