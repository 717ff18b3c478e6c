/* Included before the response, whose macros therefore cannot reach it. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static FILE *assay_reply;

static long long assay_integer(void) { long long n = 0; scanf("%lld", &n); return n; }
static double assay_real(void) { double x = 0; scanf("%lf", &x); return x; }
static char *assay_text(void) {
    size_t size = assay_integer();
    char *text = calloc(size + 1, 1);
    for (size_t at = 0; at < size; at++) text[at] = assay_integer();
    return text;
}

static void assay_put_integer(long long n) { fprintf(assay_reply, "%lld", n); }
static void assay_put_unsigned(unsigned long long n) { fprintf(assay_reply, "%llu", n); }
static void assay_put_real(double x) { fprintf(assay_reply, isfinite(x) ? "%.17g" : "\"%g\"", x); }
static void assay_put_bool(int holds) { fputs(holds ? "true" : "false", assay_reply); }
static void assay_put_text(const char *text) {
    if (!text) { fputs("null", assay_reply); return; }
    fputc('"', assay_reply);
    for (unsigned char each; (each = *text); text++)
        fprintf(assay_reply, each < 32 || each == '"' || each == '\\' ? "\\u%04x" : "%c", each);
    fputc('"', assay_reply);
}
static void assay_begin(void) { fputs("{\"value\":", assay_reply = fdopen(3, "w")); }
static void assay_end(void) { fputc('}', assay_reply); fflush(assay_reply); _Exit(0); }

#define assay_put(value) _Generic(value, _Bool: assay_put_bool, float: assay_put_real, double: assay_put_real, \
    char *: assay_put_text, const char *: assay_put_text, unsigned long: assay_put_unsigned, \
    unsigned long long: assay_put_unsigned, default: assay_put_integer)(value)
