/* Numbers as text. printf would take most of the time of a dump. */
#ifndef MLPEEK_TREES_DIGITS_H
#define MLPEEK_TREES_DIGITS_H

#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#define MAX_NUMBER_TEXT 48

/* These return the end of what they wrote, which is not terminated. */
static inline char *write_digits(char *text, uint64_t value, int at_least)
{
    char digits[20];
    int count = 0;
    for (; value || count < at_least; value /= 10)
        digits[count++] = (char)('0' + value % 10);
    while (count)
        *text++ = digits[--count];
    return text;
}

/* As "%.9g". Where that has no exponent, the float times a power of ten is exact in 64 bits. */
static inline char *write_float(char *text, float value)
{
    static const uint64_t tens[] = {1,           10,           100,          1000,      10000,
                                    100000,      1000000,      10000000,     100000000, 1000000000,
                                    10000000000, 100000000000, 1000000000000};
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    if (!(fabs((double)value) >= 1e-4 && fabsf(value) < 0x1p23F))
        return text + snprintf(text, MAX_NUMBER_TEXT, "%.9g", (double)value);

    uint64_t mantissa = (bits & 0x7fffff) | 0x800000;
    int shift = 150 - (int)(bits >> 23 & 0xff), decimals = 2;
    while (mantissa * tens[decimals] >> shift < tens[8])
        decimals++;
    uint64_t scaled = mantissa * tens[decimals];
    uint64_t rounded = (scaled + (UINT64_C(1) << (shift - 1)) - 1 + (scaled >> shift & 1)) >> shift;
    for (; decimals && rounded % 10 == 0; decimals--)
        rounded /= 10;
    if (value < 0)
        *text++ = '-';
    text = write_digits(text, rounded / tens[decimals], 1);
    if (!decimals)
        return text;
    *text++ = '.';
    return write_digits(text, rounded % tens[decimals], decimals);
}

#endif
