#include "digits.h"
#include "internal.h"
#include "order.h"

#include <stdlib.h>

#define FIRST_CAPACITY 16384
#define SHOWN_OF_A_VECTOR 3

struct page {
    const struct mlpeek_tree *tree;
    const struct mlpeek_tree_options *options;
    char *text; /* NULL once memory has run out */
    size_t size, capacity;
};

/* stdio would take twice as long as all the rest. */
static inline void put_bytes(struct page *page, const char *bytes, size_t size)
{
    if (page->text && page->size + size > page->capacity) {
        page->capacity = 2 * (page->size + size);
        char *grown = realloc(page->text, page->capacity);
        if (!grown)
            free(page->text);
        page->text = grown;
    }
    if (page->text)
        memcpy(page->text + page->size, bytes, size);
    page->size += size;
}

static inline void put(struct page *page, const char *text)
{
    put_bytes(page, text, strlen(text));
}

static inline void put_integer(struct page *page, const char *before, int64_t value)
{
    char text[MAX_NUMBER_TEXT];
    put(page, before);
    put(page, value < 0 ? "-" : "");
    put_bytes(page, text, (size_t)(write_digits(text, (uint64_t)llabs(value), 1) - text));
}

static inline void put_float(struct page *page, const char *before, float value)
{
    char text[MAX_NUMBER_TEXT];
    put(page, before);
    put_bytes(page, text, (size_t)(write_float(text, value) - text));
}

static void put_leaf(struct page *page, const float *values)
{
    int32_t width = page->tree->width;
    put(page, values ? "leaf=" : "leaf=<not set yet>");
    if (!values)
        return;
    for (int32_t index = 0; index < MIN(width, SHOWN_OF_A_VECTOR) - 1; index++)
        put_float(page, index ? ", " : "[", values[index]);
    put_float(page,
              width > SHOWN_OF_A_VECTOR ? ", ..., "
              : width > 1               ? ", "
                                        : "",
              values[width - 1]);
    put(page, width > 1 ? "]" : "");
}

static struct mlpeek_feature feature_of(const struct page *page,
                                        const struct mlpeek_tree_node *node)
{
    struct mlpeek_feature feature = {0};
    if (node->left >= 0 && node->feature < page->options->feature_count)
        feature = page->options->features[node->feature];
    feature.is_indicator &= !node->is_categorical;
    return feature;
}

static void put_condition(struct page *page, const struct mlpeek_tree_node *node)
{
    struct mlpeek_feature feature = feature_of(page, node);
    if (feature.name)
        put(page, feature.name);
    else
        put_integer(page, "f", node->feature);
    if (node->is_categorical) {
        const char *before = "";
        put(page, ":{");
        for (size_t category = 0; category < 32 * node->category_words; category++) {
            if (node->categories[category / 32] >> (31 - category % 32) & 1) {
                put_integer(page, before, (int64_t)category);
                before = ",";
            }
        }
        put(page, "}");
    } else if (feature.is_integer && fabsf(node->threshold) < 0x1p63F) {
        put_integer(page, "<", (int64_t)ceilf(node->threshold));
    } else if (!feature.is_indicator) {
        put_float(page, "<", node->threshold);
    }
}

/* Where a row goes if it meets the condition. */
static int32_t yes_child(const struct page *page, const struct mlpeek_tree_node *node)
{
    bool is_right = feature_of(page, node).is_indicator ? node->default_left : node->is_categorical;
    return is_right ? node->right : node->left;
}

static void put_stats(struct page *page, const struct mlpeek_tree_node *node, const char *separator)
{
    if (!page->options->with_stats || !page->tree->has_stats)
        return;
    put(page, separator);
    if (node->left >= 0) {
        put_float(page, "gain=", node->gain);
        put(page, separator);
    }
    put_float(page, "cover=", node->cover);
}

static void put_dump_line(struct page *page, int32_t id)
{
    const struct mlpeek_tree_node *node = &page->tree->nodes[id];
    put_integer(page, "", id);
    if (node->left < 0) {
        put(page, ":");
        put_leaf(page, node->leaf);
    } else {
        int32_t yes = yes_child(page, node);
        put(page, ":[");
        put_condition(page, node);
        put_integer(page, "] yes=", yes);
        put_integer(page, ",no=", yes == node->left ? node->right : node->left);
        if (!feature_of(page, node).is_indicator)
            put_integer(page, ",missing=", node->default_left ? node->left : node->right);
    }
    put_stats(page, node, ",");
}

static void put_node_name(struct page *page, const char *before, int32_t id)
{
    put(page, before);
    put_integer(page, "t", page->options->number);
    put_integer(page, "_", id);
}

static void put_graphviz(struct page *page, int32_t id)
{
    const struct mlpeek_tree_node *node = &page->tree->nodes[id];
    put_node_name(page, "  ", id);
    put_integer(page, " [label=\"", id);
    put(page, ": ");
    if (node->left < 0)
        put_leaf(page, node->leaf);
    else
        put_condition(page, node);
    put_stats(page, node, "\\n");
    put(page, node->left < 0 ? "\", shape=box];" : "\"];");
    for (int side = 0; side < 2 && node->left >= 0; side++) {
        int32_t child = side ? node->right : node->left;
        put_node_name(page, "\n  ", id);
        put_node_name(page, " -> ", child);
        put(page, child == yes_child(page, node) ? " [label=\"yes" : " [label=\"no");
        put(page, node->default_left == !side ? ", missing\"];" : "\"];");
    }
}

static void put_tree(struct page *page)
{
    const struct mlpeek_tree_node *nodes = page->tree->nodes;
    for (int32_t id = 0; id >= 0; id = next_node(nodes, id)) {
        if (page->options->style == MLPEEK_TREE_GRAPHVIZ) {
            put_graphviz(page, id);
        } else {
            /* XGBoost does not indent a split on an indicator. */
            int32_t tabs = feature_of(page, &nodes[id]).is_indicator ? 0 : nodes[id].depth;
            while (tabs--)
                put(page, "\t");
            put_dump_line(page, id);
        }
        put(page, "\n");
    }
}

struct mlpeek_error mlpeek_tree_text(const struct mlpeek_tree *tree,
                                     const struct mlpeek_tree_options *options, char **text)
{
    int32_t only = options->only_node;
    *text = NULL;
    if (only >= tree->node_count || (only >= 0 && tree->nodes[only].depth < 0))
        return FAILURE(MLPEEK_INVALID, MLPEEK_TREE_BAD_LINKS);
    if (only < 0 && tree->depth > MLPEEK_MAX_TREE_DEPTH)
        return FAILURE(MLPEEK_TOO_LARGE, MLPEEK_MAX_TREE_DEPTH);
    struct page page = {tree, options, malloc(FIRST_CAPACITY), 0, FIRST_CAPACITY};
    if (only >= 0)
        put_dump_line(&page, only);
    else
        put_tree(&page);
    put_bytes(&page, "", 1);
    *text = page.text;
    return page.text ? SUCCESS : OUT_OF_MEMORY;
}
