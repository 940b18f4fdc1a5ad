/* Reads a decision tree whose nodes lie in arrays in a target, and writes it as text. */
#ifndef MLPEEK_TREES_H
#define MLPEEK_TREES_H

#include <mlpeek/memory.h>

#define MLPEEK_MAX_TREE_ITEMS (INT64_C(1) << 26) /* in any one array of a tree */
#define MLPEEK_MAX_TREE_DEPTH 10000              /* for text, whose size grows with its square */
#define MLPEEK_MAX_STEPS 3

/* Each has one item for a node, unless it says otherwise. */
enum mlpeek_tree_column_id {
    MLPEEK_TREE_LEFT,           /* i32; -1 for a leaf */
    MLPEEK_TREE_RIGHT,          /* i32 */
    MLPEEK_TREE_PARENT,         /* i32, of which the top bit is ignored */
    MLPEEK_TREE_FEATURE,        /* u32 */
    MLPEEK_TREE_DEFAULT_LEFT,   /* u8; if it is absent, the top bit of the feature */
    MLPEEK_TREE_THRESHOLD,      /* f32 */
    MLPEEK_TREE_GAIN,           /* f32; may be absent */
    MLPEEK_TREE_COVER,          /* f32; may be absent */
    MLPEEK_TREE_WEIGHT,         /* f32, the same number of them for each node */
    MLPEEK_TREE_LEAF,           /* f32, `width` of them for each node or leaf */
    MLPEEK_TREE_IS_CATEGORICAL, /* u8; may be empty */
    MLPEEK_TREE_CATEGORIES_AT,  /* u64, an index into the words */
    MLPEEK_TREE_CATEGORY_WORDS, /* u64, how many words */
    MLPEEK_TREE_WORDS,          /* u32; bit 31 - c % 32 of word c / 32 sends category c right */
    MLPEEK_TREE_COLUMNS,
};

/*
 * The way from a tree's address to an array. Each step adds an offset, and all but the last then
 * follow a pointer. That ends at two pointers, the array's start and end.
 */
struct mlpeek_tree_column {
    uint32_t step_count; /* 0 if the tree has no such column */
    uint32_t steps[MLPEEK_MAX_STEPS];
    /* Unless 0, an offset from the last pointer followed to an i32 that is 2 if the array is stale.
     */
    uint32_t stale_at;
    uint32_t stride;
    uint32_t offset; /* of the column within each item of the array */
};

/* The first four are the offsets of 32-bit counts in the tree. */
struct mlpeek_tree_plan {
    uint32_t nodes_at;
    uint32_t deleted_at;
    uint32_t features_at;
    uint32_t width_at;    /* the values in a leaf; 0 means 1 */
    bool leaves_by_right; /* a leaf's right child is its index among the leaves, or -1 */
    struct mlpeek_tree_column columns[MLPEEK_TREE_COLUMNS];
};

/* The detail of MLPEEK_INVALID. */
enum mlpeek_tree_fault {
    MLPEEK_TREE_BAD_SIZES,
    MLPEEK_TREE_BAD_LINKS,
    MLPEEK_TREE_BAD_SPLIT,
    MLPEEK_TREE_STALE,
};

struct mlpeek_tree_node {
    int32_t left; /* -1 for a leaf */
    int32_t right;
    int32_t parent;
    int32_t depth; /* -1 for a deleted node, of which nothing else is set */
    uint32_t feature;
    float threshold;
    float gain;
    float cover;
    bool default_left;
    bool is_categorical;
    const uint32_t *categories;
    size_t category_words;
    const float *weights;
    const float *leaf; /* NULL for a split, or for a leaf that has no value yet */
};

struct mlpeek_tree {
    struct mlpeek_tree_node *nodes;
    int32_t node_count; /* with the deleted ones */
    int32_t leaf_count;
    int32_t depth;
    int32_t width;
    int32_t weight_width;
    bool has_stats;
    void *columns[MLPEEK_TREE_COLUMNS]; /* private */
};

/* Reads and checks a tree. Call mlpeek_tree_deinit() even if this fails. */
MLPEEK_API struct mlpeek_error mlpeek_tree_init(const struct mlpeek_reader *reader,
                                                const struct mlpeek_tree_plan *plan,
                                                uint64_t address, struct mlpeek_tree *tree);
MLPEEK_API void mlpeek_tree_deinit(struct mlpeek_tree *tree);

enum mlpeek_tree_style {
    MLPEEK_TREE_DUMP,     /* XGBoost's text dump */
    MLPEEK_TREE_GRAPHVIZ, /* the nodes and edges, to go in a digraph */
};

struct mlpeek_feature {
    const char *name; /* already escaped for the style */
    bool is_indicator;
    bool is_integer;
};

struct mlpeek_tree_options {
    enum mlpeek_tree_style style;
    bool with_stats;
    int32_t only_node; /* for the dump's line of one node, not indented; else -1 */
    int64_t number;    /* keeps one tree's Graphviz nodes apart from another's */
    const struct mlpeek_feature *features; /* those past the last are named f0, f1, ... */
    size_t feature_count;
};

/* Free the text with mlpeek_text_free(). */
MLPEEK_API struct mlpeek_error mlpeek_tree_text(const struct mlpeek_tree *tree,
                                                const struct mlpeek_tree_options *options,
                                                char **text);

#endif
