#include "opverif.h"

/* By opverif_type. `last` holds the bits of the highest float that is no NaN, or 0 for no float. */
static const struct { uint8_t bytes, is_unsigned; int32_t last; } TYPES[] = {
    /* f32    */ {4, 0, 0x7f800000},
    /* f16    */ {2, 0, 0x7c00},
    /* bf16   */ {2, 0, 0x7f80},
    /* f8e4m3 */ {1, 0, 0x7e},
    /* f8e5m2 */ {1, 0, 0x7c},
    /* i4     */ {1, 0, 0x0},
    /* i8     */ {1, 0, 0x0},
    /* i16    */ {2, 0, 0x0},
    /* i32    */ {4, 0, 0x0},
    /* i48    */ {8, 0, 0x0},
    /* i64    */ {8, 0, 0x0},
    /* u4     */ {1, 1, 0x0},
    /* u8     */ {1, 1, 0x0},
    /* bool   */ {1, 1, 0x0}
};

size_t opverif_element_bytes(opverif_type type)
{
    return TYPES[type].bytes;
}

/* An integer in the order of the values: -0 is below +0, and every NaN is beyond infinity. */
static int64_t rank_at(opverif_type type, const void *data, size_t index)
{
    const size_t size = opverif_element_bytes(type);
    const unsigned char *bytes = (const unsigned char *)data + index * size;
    union { unsigned char bytes[8]; int8_t i8; int16_t i16; int32_t i32; int64_t i64; } word;
    int64_t value;
    size_t i;

    if (TYPES[type].is_unsigned && size == 1) return bytes[0];
    word.i64 = 0;
    for (i = 0; i < size; i++) word.bytes[i] = bytes[i];
    value = size == 1 ? word.i8 : size == 2 ? word.i16 : size == 4 ? word.i32 : word.i64;
    if (value < 0 && TYPES[type].last) value ^= INT32_MAX >> (32 - 8 * size);
    return value;
}

static int is_nan(opverif_type type, int64_t rank)
{
    const int64_t last = TYPES[type].last;
    return last && (rank > last || rank < -last - 1);
}

static int accepts(opverif_type type, const opverif_expected *expected, const void *data, size_t at)
{
    const int64_t rank = rank_at(type, data, at);
    size_t i;

    for (i = 0; i < expected->interval_count; i++) {
        const int64_t lower = rank_at(type, expected->intervals[i].lower, at);
        const int64_t upper = rank_at(type, expected->intervals[i].upper, at);
        if (lower <= rank && rank <= upper) return 1;
        if (is_nan(type, rank) && (is_nan(type, lower) || is_nan(type, upper))) return 1;
    }
    return 0;
}

static opverif_verdict plain(opverif_status status)
{
    opverif_verdict verdict;
    verdict.status = status;
    verdict.answer = NULL;
    verdict.wrong = verdict.output = verdict.element = 0;
    return verdict;
}

static opverif_verdict compare(const opverif_case *test, const opverif_answer *answer,
                               const opverif_output *outputs)
{
    opverif_verdict verdict = plain(OPVERIF_PASS);
    size_t output, at;

    verdict.answer = answer;
    for (output = 0; output < test->output_count; output++) {
        const opverif_tensor *tensor = &test->outputs[output];
        for (at = 0; at < tensor->count; at++) {
            if (accepts(tensor->type, &answer->outputs[output], outputs[output].data, at)) continue;
            if (verdict.wrong++ == 0) {
                verdict.status = OPVERIF_FAIL;
                verdict.output = output;
                verdict.element = at;
            }
        }
    }
    return verdict;
}

opverif_verdict opverif_check(const opverif_case *test, const opverif_output *outputs)
{
    opverif_verdict best = plain(OPVERIF_FAIL);
    size_t i;

    if (test->expect == OPVERIF_EXPECT_ADVISORY) return plain(OPVERIF_ADVISORY);
    if (test->expect == OPVERIF_EXPECT_REFUSAL) return best;
    for (i = 0; i < test->output_count; i++)
        if (outputs[i].count != test->outputs[i].count) return best;
    for (i = 0; i < test->answer_count && best.status != OPVERIF_PASS; i++) {
        const opverif_verdict verdict = compare(test, &test->answers[i], outputs);
        if (i == 0 || verdict.wrong < best.wrong) best = verdict;
    }
    return best;
}

opverif_verdict opverif_check_refusal(const opverif_case *test)
{
    if (test->expect == OPVERIF_EXPECT_ADVISORY) return plain(OPVERIF_ADVISORY);
    return plain(test->expect == OPVERIF_EXPECT_REFUSAL ? OPVERIF_PASS : OPVERIF_FAIL);
}

const opverif_parameter *opverif_find(const opverif_case *test, const char *name)
{
    size_t i, at;

    for (i = 0; i < test->parameter_count; i++) {
        const char *own = test->parameters[i].name;
        for (at = 0; own[at] == name[at]; at++)
            if (own[at] == '\0') return &test->parameters[i];
    }
    return NULL;
}
