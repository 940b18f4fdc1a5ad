/* A tensor's values in the layout of llama.cpp's debug callback, so that logs can be compared. */
#include "internal.h"
#include "tensor/edges.h"
#include "tensor/walk.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define RANK 4
#define INDENT 4

struct total {
    enum mlpeek_value_type type;
    float sum;
};

static float float_at(enum mlpeek_value_type type, const void *values, int64_t index)
{
    return type == MLPEEK_F32 ? ((const float *)values)[index]
                              : (float)value_at(type, values, index);
}

/* One f32 accumulator, in order: any more accurate sum would not match the callback's. */
static struct mlpeek_error add_chunk(void *state, const struct chunk *chunk, bool *stop)
{
    struct total *total = state;
    float sum = total->sum;
    for (int64_t i = 0; i < chunk->count; i++)
        sum += float_at(total->type, chunk->values, i);
    total->sum = sum;
    *stop = isnan(sum);
    return SUCCESS;
}

static void write_list(FILE *stream, const struct edges *edges, int axis, int64_t *next)
{
    int indent = INDENT * (RANK - 1 - axis);
    fprintf(stream, "%*s[%s", indent, "", axis ? "\n" : "");
    for (int64_t i = 0; i < edges->shown[axis]; i++) {
        fputs(i > 0 && axis == 0 ? ", " : "", stream);
        if (follows_gap(edges, axis, i))
            fprintf(stream, "%*s..., %s", axis ? indent + INDENT : 3, "", axis ? "\n" : "");
        if (axis > 0)
            write_list(stream, edges, axis - 1, next);
        else
            fprintf(stream, "%12.4f",
                    float_at(edges->tensor->format->value_type, edges->values, (*next)++));
    }
    fprintf(stream, "%*s]%s\n", axis ? indent : 2, "", axis < RANK - 2 ? "," : "");
}

static struct mlpeek_error write_page(const struct edges *edges, float sum, char **text)
{
    size_t size;
    FILE *stream = open_memstream(text, &size);
    if (!stream)
        return OUT_OF_MEMORY;
    int64_t next = 0;
    for (int64_t i = 0; i < edges->shown[RANK - 1]; i++) {
        write_list(stream, edges, RANK - 2, &next);
        fprintf(stream, "%*ssum = %f\n", INDENT, "", sum);
    }
    return ferror(stream) | fclose(stream) ? OUT_OF_MEMORY : SUCCESS;
}

struct mlpeek_error mlpeek_tensor_llama_text(const struct mlpeek_tensor *tensor,
                                             const struct mlpeek_reader *reader, int64_t edge_items,
                                             char **text)
{
    *text = NULL;
    if (tensor->rank < 0 || tensor->rank > RANK)
        return FAILURE(MLPEEK_INVALID, 0);
    struct mlpeek_tensor padded = *tensor;
    while (padded.rank < RANK)
        padded.axes[padded.rank++] = (struct mlpeek_axis){.step = 1, .count = 1};

    const int64_t items[RANK] = {edge_items, edge_items, edge_items, MLPEEK_MAX_ELEMENTS};
    struct edges edges;
    struct mlpeek_error error = mlpeek_edges_load(&padded, reader, items, &edges);
    if (error.code == MLPEEK_OK) {
        struct total total = {.type = tensor->format->value_type};
        error = mlpeek_walk_in_order(tensor, reader, 0, add_chunk, &total);
        if (error.code == MLPEEK_OK)
            error = write_page(&edges, total.sum, text);
    }
    free(edges.values);
    return error;
}
