#include "internal.h"
#include "order.h"

#include <stdlib.h>
#include <string.h>

#define TOP_BIT (UINT32_C(1) << 31)
#define FAULT(fault) FAILURE(MLPEEK_INVALID, fault)
#define STALE 2
#define WINDOW 512 /* It divides a page, so all of one is readable if any is. */

static const uint32_t item_sizes[MLPEEK_TREE_COLUMNS] = {4, 4, 4, 4, 1, 4, 4, 4, 4, 4, 1, 8, 8, 4};

struct reading {
    const struct mlpeek_reader *reader;
    const struct mlpeek_tree_plan *plan;
    uint64_t address;
    struct mlpeek_tree *tree;
    size_t counts[MLPEEK_TREE_COLUMNS];
    uint32_t features;
    char *array; /* the last one read, which the next column may share */
    size_t array_size;
    const struct mlpeek_tree_column *array_column;
    struct window {
        uint64_t start;
        char bytes[WINDOW];
    } windows[7];
};

/* A system call costs more than all the work on a small array, so one serves many small reads. */
static struct mlpeek_error read_near(struct reading *reading, uint64_t address, size_t size,
                                     void *buffer)
{
    uint64_t start = address - address % WINDOW;
    struct window *window = &reading->windows[address / WINDOW % COUNT_OF(reading->windows)];
    if (address - start + size > WINDOW)
        return mlpeek_read(reading->reader, address, size, buffer);
    if (!start || window->start != start) {
        if (mlpeek_read(reading->reader, start, WINDOW, window->bytes).code)
            return FAILURE(MLPEEK_UNREADABLE, address);
        window->start = start;
    }
    memcpy(buffer, window->bytes + (address - start), size);
    return SUCCESS;
}

static struct mlpeek_error read_array(struct reading *reading,
                                      const struct mlpeek_tree_column *column)
{
    uint64_t at = reading->address, bounds[2];
    int32_t access = 0;
    for (uint32_t step = 0; step + 1 < column->step_count; step++)
        RETURN_IF_FAILED(read_near(reading, at + column->steps[step], sizeof at, &at));
    if (column->stale_at)
        RETURN_IF_FAILED(read_near(reading, at + column->stale_at, sizeof access, &access));
    if (access == STALE)
        return FAULT(MLPEEK_TREE_STALE);
    at += column->steps[column->step_count - 1];
    RETURN_IF_FAILED(read_near(reading, at, sizeof bounds, bounds));

    uint64_t size = bounds[1] - bounds[0];
    if (bounds[1] < bounds[0] || size % column->stride)
        return FAULT(MLPEEK_TREE_BAD_SIZES);
    if (size / column->stride > MLPEEK_MAX_TREE_ITEMS)
        return FAILURE(MLPEEK_TOO_LARGE, MLPEEK_MAX_TREE_ITEMS);
    free(reading->array);
    reading->array = malloc(size + 1);
    if (!reading->array)
        return OUT_OF_MEMORY;
    reading->array_size = size, reading->array_column = column;
    return size ? read_near(reading, bounds[0], size, reading->array) : SUCCESS;
}

static void copy_item(char *to, const char *from, size_t size)
{
    /* A constant size makes each a single move. */
    if (size == 4)
        memcpy(to, from, 4);
    else if (size == 8)
        memcpy(to, from, 8);
    else
        *to = *from;
}

static struct mlpeek_error read_column(struct reading *reading, int id)
{
    const struct mlpeek_tree_column *column = &reading->plan->columns[id];
    size_t size = item_sizes[id];
    if (!column->step_count)
        return SUCCESS;
    if (column->step_count > MLPEEK_MAX_STEPS || column->offset + size > column->stride)
        return FAULT(MLPEEK_TREE_BAD_SIZES);
    if (!reading->array_column ||
        memcmp(column, reading->array_column, offsetof(struct mlpeek_tree_column, offset)) != 0)
        RETURN_IF_FAILED(read_array(reading, column));

    size_t count = reading->counts[id] = reading->array_size / column->stride;
    char *items = reading->tree->columns[id] = malloc(count * size + 1);
    if (!items)
        return OUT_OF_MEMORY;
    for (size_t index = 0; index < count; index++)
        copy_item(items + index * size, reading->array + index * column->stride + column->offset,
                  size);
    return SUCCESS;
}

/* A column that has no item for the node reads as zero. */
#define ITEM(type, column, id)                                     \
    ((size_t)(id) < reading->counts[MLPEEK_TREE_##column]          \
         ? ((const type *)tree->columns[MLPEEK_TREE_##column])[id] \
         : 0)

static struct mlpeek_error take_leaf(struct reading *reading, int32_t id)
{
    struct mlpeek_tree *tree = reading->tree;
    int32_t index = reading->plan->leaves_by_right ? ITEM(int32_t, RIGHT, id) : id;
    size_t width = (size_t)tree->width;
    tree->leaf_count++;
    if (index == -1)
        return SUCCESS;
    if (index < 0 || ((size_t)index + 1) * width > reading->counts[MLPEEK_TREE_LEAF])
        return FAULT(MLPEEK_TREE_BAD_SIZES);
    tree->nodes[id].leaf = (const float *)tree->columns[MLPEEK_TREE_LEAF] + (size_t)index * width;
    return SUCCESS;
}

static struct mlpeek_error take_split(struct reading *reading, int32_t id)
{
    struct mlpeek_tree *tree = reading->tree;
    struct mlpeek_tree_node *node = &tree->nodes[id];
    uint32_t feature = ITEM(uint32_t, FEATURE, id);
    node->feature = feature & ~TOP_BIT;
    node->default_left = (feature & TOP_BIT) || ITEM(uint8_t, DEFAULT_LEFT, id);
    node->threshold = ITEM(float, THRESHOLD, id);
    node->is_categorical = ITEM(uint8_t, IS_CATEGORICAL, id);
    uint64_t at = ITEM(uint64_t, CATEGORIES_AT, id), words = ITEM(uint64_t, CATEGORY_WORDS, id);
    size_t all_words = reading->counts[MLPEEK_TREE_WORDS];
    if ((size_t)id >= reading->counts[MLPEEK_TREE_FEATURE] ||
        (size_t)id >= reading->counts[MLPEEK_TREE_THRESHOLD] ||
        (reading->features && node->feature >= reading->features) ||
        (node->is_categorical && (!words || at > all_words || words > all_words - at)))
        return FAULT(MLPEEK_TREE_BAD_SPLIT);
    if (node->is_categorical) {
        node->categories = (const uint32_t *)tree->columns[MLPEEK_TREE_WORDS] + at;
        node->category_words = words;
    }

    /* Since no node gets two parents, the walk ends. */
    node->right = ITEM(int32_t, RIGHT, id);
    for (int side = 0; side < 2; side++) {
        int32_t child = side ? node->right : node->left;
        if (child <= 0 || child >= tree->node_count || tree->nodes[child].depth >= 0 ||
            (ITEM(uint32_t, PARENT, child) & ~TOP_BIT) != (uint32_t)id)
            return FAULT(MLPEEK_TREE_BAD_LINKS);
        tree->nodes[child].parent = id, tree->nodes[child].depth = node->depth + 1;
    }
    return SUCCESS;
}

static struct mlpeek_error take_nodes(struct reading *reading, int32_t deleted)
{
    struct mlpeek_tree *tree = reading->tree;
    size_t count = (size_t)tree->node_count, *counts = reading->counts;
    if (tree->node_count < 1 || counts[MLPEEK_TREE_LEFT] != count ||
        counts[MLPEEK_TREE_RIGHT] != count || counts[MLPEEK_TREE_PARENT] != count ||
        counts[MLPEEK_TREE_WEIGHT] % count || tree->width < 1)
        return FAULT(MLPEEK_TREE_BAD_SIZES);
    tree->has_stats = counts[MLPEEK_TREE_GAIN] == count && counts[MLPEEK_TREE_COVER] == count;
    tree->weight_width = (int32_t)(counts[MLPEEK_TREE_WEIGHT] / count);
    tree->nodes = malloc(count * sizeof *tree->nodes);
    if (!tree->nodes)
        return OUT_OF_MEMORY;
    for (size_t id = 0; id < count; id++)
        tree->nodes[id] = (struct mlpeek_tree_node){-1, -1, -1, .depth = id ? -1 : 0};

    int32_t reached = 0;
    for (int32_t id = 0; id >= 0; id = next_node(tree->nodes, id), reached++) {
        struct mlpeek_tree_node *node = &tree->nodes[id];
        node->left = ITEM(int32_t, LEFT, id);
        node->gain = ITEM(float, GAIN, id), node->cover = ITEM(float, COVER, id);
        if (tree->weight_width)
            node->weights = (const float *)tree->columns[MLPEEK_TREE_WEIGHT] +
                            (size_t)id * (size_t)tree->weight_width;
        tree->depth = MAX(tree->depth, node->depth);
        RETURN_IF_FAILED(node->left == -1 ? take_leaf(reading, id) : take_split(reading, id));
    }
    return tree->node_count - reached == deleted ? SUCCESS : FAULT(MLPEEK_TREE_BAD_LINKS);
}

static struct mlpeek_error read_tree(struct reading *reading)
{
    const struct mlpeek_tree_plan *plan = reading->plan;
    struct mlpeek_tree *tree = reading->tree;
    int32_t deleted = 0;
    const uint32_t offsets[] = {plan->nodes_at, plan->deleted_at, plan->features_at,
                                plan->width_at};
    void *const counts[] = {&tree->node_count, &deleted, &reading->features, &tree->width};
    for (size_t index = 0; index < COUNT_OF(offsets); index++)
        RETURN_IF_FAILED(read_near(reading, reading->address + offsets[index], 4, counts[index]));
    tree->width = tree->width ? tree->width : 1;
    for (int id = 0; id < MLPEEK_TREE_COLUMNS; id++) {
        RETURN_IF_FAILED(read_column(reading, id));
        /* The columns that follow serve categorical splits alone. */
        if (id == MLPEEK_TREE_IS_CATEGORICAL &&
            !(tree->columns[id] && memchr(tree->columns[id], 1, reading->counts[id])))
            break;
    }
    return take_nodes(reading, deleted);
}

struct mlpeek_error mlpeek_tree_init(const struct mlpeek_reader *reader,
                                     const struct mlpeek_tree_plan *plan, uint64_t address,
                                     struct mlpeek_tree *tree)
{
    *tree = (struct mlpeek_tree){0};
    struct reading reading = {.reader = reader, .plan = plan, .address = address, .tree = tree};
    struct mlpeek_error error = read_tree(&reading);
    free(reading.array);
    return error;
}

void mlpeek_tree_deinit(struct mlpeek_tree *tree)
{
    free(tree->nodes);
    for (int id = 0; id < MLPEEK_TREE_COLUMNS; id++)
        free(tree->columns[id]);
    *tree = (struct mlpeek_tree){0};
}
