#include "opverif.h"

size_t opverif_element_bytes(opverif_type type)
{
    switch (type) {
    case OPVERIF_I48: case OPVERIF_I64: return 8;
    case OPVERIF_F32: case OPVERIF_I32: return 4;
    case OPVERIF_F16: case OPVERIF_BF16: case OPVERIF_I16: return 2;
    default: return 1;
    }
}

/* The bits of +infinity, or 0 for a type that is no float. */
static int64_t infinity_of(opverif_type type)
{
    switch (type) {
    case OPVERIF_F32: return 0x7f800000;
    case OPVERIF_F16: return 0x7c00;
    case OPVERIF_BF16: return 0x7f80;
    default: return 0;
    }
}

/* An integer in the order of the values: -0 is below +0, and every NaN is beyond infinity. */
static int64_t rank_at(opverif_type type, const void *data, size_t index)
{
    const size_t size = opverif_element_bytes(type);
    const unsigned char *bytes = (const unsigned char *)data + index * size;
    union { unsigned char bytes[8]; int8_t i8; int16_t i16; int32_t i32; int64_t i64; } word;
    int64_t value;
    size_t i;

    if (type == OPVERIF_U8 || type == OPVERIF_BOOL) return bytes[0];
    word.i64 = 0;
    for (i = 0; i < size; i++) word.bytes[i] = bytes[i];
    value = size == 1 ? word.i8 : size == 2 ? word.i16 : size == 4 ? word.i32 : word.i64;
    if (value < 0 && infinity_of(type)) value ^= size == 4 ? INT32_MAX : INT16_MAX;
    return value;
}

static int is_nan(opverif_type type, int64_t rank)
{
    const int64_t infinity = infinity_of(type);
    return infinity && (rank > infinity || rank < -infinity - 1);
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
