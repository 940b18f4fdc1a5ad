/* A tensor's values as aligned, nested lists. */
#include "internal.h"
#include "tensor/edges.h"
#include "tensor/walk.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define MAX_PRECISION 17
#define NUMBER_BYTES 32

struct page {
    struct edges edges;
    const struct mlpeek_text_options *options;
    FILE *stream;
    int width;
    int64_t next;
};

/* Significant digits, not decimals: a small value must never read as zero. */
static int format_value(const struct page *page, int64_t index, char number[NUMBER_BYTES])
{
    enum mlpeek_value_type type = page->edges.tensor->format->value_type;
    long double value = value_at(type, page->edges.values, index);
    if (is_integer(type))
        return snprintf(number, NUMBER_BYTES, "%.0Lf", value);
    return snprintf(number, NUMBER_BYTES, "%.*g", MIN(page->options->precision, MAX_PRECISION),
                    isnan(value) ? NAN : (double)value);
}

static void write_separator(const struct page *page, int axis)
{
    int open_lists = page->options->rank - axis;
    if (axis == 0)
        fputs(", ", page->stream);
    else
        fprintf(page->stream, ",\n%s%*s", axis > 1 ? "\n" : "", page->options->indent + open_lists,
                "");
}

static void write_list(struct page *page, int axis)
{
    if (axis < 0) {
        char number[NUMBER_BYTES];
        format_value(page, page->next++, number);
        fprintf(page->stream, "%*s", page->width, number);
        return;
    }
    fputc('[', page->stream);
    for (int64_t i = 0; i < page->edges.shown[axis]; i++) {
        if (i > 0)
            write_separator(page, axis);
        if (follows_gap(&page->edges, axis, i)) {
            fputs("...", page->stream);
            write_separator(page, axis);
        }
        write_list(page, axis - 1);
    }
    fputc(']', page->stream);
}

static struct mlpeek_error write_page(struct page *page, char **text)
{
    size_t size;
    page->stream = open_memstream(text, &size);
    if (!page->stream)
        return OUT_OF_MEMORY;
    int rank = page->options->rank;
    for (int64_t i = 0; rank > 1 && i < page->edges.count; i++) {
        char number[NUMBER_BYTES];
        int width = format_value(page, i, number);
        page->width = MAX(page->width, width);
    }
    fprintf(page->stream, "%*s", page->options->indent, "");
    if (page->edges.count > 0)
        write_list(page, rank - 1);
    else
        fputs("[]", page->stream);
    return ferror(page->stream) | fclose(page->stream) ? OUT_OF_MEMORY : SUCCESS;
}

struct mlpeek_error mlpeek_tensor_text(const struct mlpeek_tensor *tensor,
                                       const struct mlpeek_reader *reader,
                                       const struct mlpeek_text_options *options, char **text)
{
    *text = NULL;
    if (options->rank < 0 || options->rank > tensor->rank)
        return FAILURE(MLPEEK_INVALID, 0);
    int64_t items[MLPEEK_MAX_RANK];
    for (int axis = 0; axis < MLPEEK_MAX_RANK; axis++)
        items[axis] = options->edge_items;
    struct page page = {.options = options};
    struct mlpeek_error error = mlpeek_edges_load(tensor, reader, items, &page.edges);
    if (error.code == MLPEEK_OK)
        error = write_page(&page, text);
    free(page.edges.values);
    return error;
}

void mlpeek_text_free(char *text)
{
    free(text);
}
