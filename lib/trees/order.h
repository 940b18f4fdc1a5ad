/* Walks a tree, each node before its children, with no stack. */
#ifndef MLPEEK_TREES_ORDER_H
#define MLPEEK_TREES_ORDER_H

#include <mlpeek/trees.h>

/* -1 after the last node. */
static inline int32_t next_node(const struct mlpeek_tree_node *nodes, int32_t id)
{
    if (nodes[id].left >= 0)
        return nodes[id].left;
    while (id > 0 && nodes[nodes[id].parent].right == id)
        id = nodes[id].parent;
    return id > 0 ? nodes[nodes[id].parent].right : -1;
}

#endif
