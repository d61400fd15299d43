/* Conformance cases, and the routine that judges a device's outputs.
 * C99 with no heap, no library call and no floating-point arithmetic. */
#ifndef OPVERIF_H
#define OPVERIF_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Floats are held as their bits, in uint32_t or uint16_t. I48 is held in int64_t, and BOOL in
 * uint8_t as 0 or 1. A quantized tensor has the type of its integers. */
typedef enum {
    OPVERIF_F32,
    OPVERIF_F16,
    OPVERIF_BF16,
    OPVERIF_F8E4M3,
    OPVERIF_F8E5M2,
    OPVERIF_I4,
    OPVERIF_I8,
    OPVERIF_I16,
    OPVERIF_I32,
    OPVERIF_I48,
    OPVERIF_I64,
    OPVERIF_U4,
    OPVERIF_U8,
    OPVERIF_BOOL
} opverif_type;

typedef struct {
    opverif_type type;
    size_t rank;
    const int64_t *shape;
    size_t count;
    const void *data; /* In row-major order. NULL for an output, and where count is 0. */
} opverif_tensor;

/* Inclusive limits per element, with -0 below +0. A NaN limit accepts any NaN. */
typedef struct {
    const void *lower, *upper;
} opverif_interval;

/* One output. An element passes if it lies in any of the intervals. */
typedef struct {
    const void *values;
    size_t interval_count;
    const opverif_interval *intervals;
} opverif_expected;

/* One accepted result for all of a case's outputs. */
typedef struct {
    const char *name;
    const opverif_expected *outputs;
} opverif_answer;

/* One of the three lists has `count` items, and the others are NULL. */
typedef struct {
    const char *name;
    size_t count;
    const int64_t *integers;
    const double *reals;
    const char *const *texts;
} opverif_parameter;

typedef enum {
    OPVERIF_EXPECT_RESULT,
    OPVERIF_EXPECT_REFUSAL,
    OPVERIF_EXPECT_ADVISORY /* A refusal is advised, and no outcome fails. */
} opverif_expect;

typedef struct {
    const char *id, *op;
    opverif_expect expect;
    size_t operand_count;
    const opverif_tensor *operands; /* Inputs and constants, in the operator's order. */
    size_t output_count;
    const opverif_tensor *outputs;
    size_t answer_count;
    const opverif_answer *answers;
    size_t parameter_count;
    const opverif_parameter *parameters;
} opverif_case;

/* What a device wrote: `count` elements in the processor's byte order, at any alignment. */
typedef struct {
    const void *data;
    size_t count;
} opverif_output;

typedef enum { OPVERIF_FAIL, OPVERIF_PASS, OPVERIF_ADVISORY } opverif_status;

typedef struct {
    opverif_status status;
    /* The answer that fits, or else the nearest. NULL if no values were compared: the case or the
     * device refused, or an output has the wrong length. */
    const opverif_answer *answer;
    size_t wrong;           /* How many elements are out, in all outputs. */
    size_t output, element; /* The first of them. */
} opverif_verdict;

/* The verdict on a device that ran the case. `outputs` has the case's output_count items. */
opverif_verdict opverif_check(const opverif_case *test, const opverif_output *outputs);

/* The verdict on a device that refused the case. */
opverif_verdict opverif_check_refusal(const opverif_case *test);

/* NULL if the case has no such parameter. */
const opverif_parameter *opverif_find(const opverif_case *test, const char *name);

size_t opverif_element_bytes(opverif_type type);

#ifdef __cplusplus
}
#endif

#endif
