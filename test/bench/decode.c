/* Decoding on one thread: mlpeek beside ggml's to_float, with the output row in the cache. */
#include "../unit/oracle.h"

#include <math.h>
#include <time.h>

enum { COLUMNS = 4096, ROWS = 4096, DISTINCT_ROWS = 8, REPEATS = 9 };

static _Alignas(64) float row[COLUMNS];

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

/* In 10^9 elements a second. */
static double speed(struct oracle oracle, const char *bytes, size_t row_bytes, bool is_peer)
{
    double start = now();
    for (size_t i = 0; i < ROWS; i++) {
        if (is_peer)
            oracle.to_float(bytes + i * row_bytes, row, COLUMNS);
        else
            mlpeek_decode(oracle.format, oracle.grid, bytes + i * row_bytes,
                          COLUMNS / (size_t)oracle.format->block_size, row);
    }
    return 1e-9 * COLUMNS * ROWS / (now() - start);
}

static double compare(enum ggml_type type)
{
    struct oracle oracle = oracle_for(type);
    size_t row_bytes = ggml_row_size(type, COLUMNS);
    char *bytes = malloc(ROWS * row_bytes);
    REQUIRE(bytes);
    fill_quantized(type, bytes, COLUMNS, DISTINCT_ROWS);
    for (size_t i = DISTINCT_ROWS; i < ROWS; i++)
        memcpy(bytes + i * row_bytes, bytes + i % DISTINCT_ROWS * row_bytes, row_bytes);

    double own = 0;
    double peer = 0;
    for (int repeat = 0; repeat < REPEATS; repeat++) {
        own = fmax(own, speed(oracle, bytes, row_bytes, false));
        peer = fmax(peer, speed(oracle, bytes, row_bytes, true));
    }
    free(bytes);
    printf("  %-8s %6.1f %6.1f %6.1fx\n", oracle.format->name, own, peer, own / peer);
    return own / peer;
}

int main(int argc, char **argv)
{
    REQUIRE(argc < 2 || mlpeek_isa_select(argv[1]));
    printf("Decoding with %s, one thread, 10^9 elements/s\n", mlpeek_isa());
    printf("  %-8s %6s %6s\n", "type", "mlpeek", "ggml");
    double logs = 0;
    double least = INFINITY;
    int types = 0;
    for (int type = 0; type < GGML_TYPE_COUNT; type++) {
        if (is_live(type) && ggml_get_type_traits(type)->to_float) {
            double ratio = compare(type);
            logs += log(ratio);
            least = fmin(least, ratio);
            types++;
        }
    }
    printf("  geometric mean of %d types %.1fx (target 4x), least %.2fx (target 1x)\n", types,
           exp(logs / types), least);
}
