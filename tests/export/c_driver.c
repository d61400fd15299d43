/* Answers requests from test_c.py. Each is a line "ACTION CASE", then for `check` a line
 * "COUNT BYTE..." per output. */
#include <stdio.h>
#include <string.h>

#include "opverif_cases.h"

static void print_bytes(const void *data, size_t size)
{
    for (size_t i = 0; i < size; i++) printf("%02x", ((const unsigned char *)data)[i]);
}

static void print_case(const opverif_case *test)
{
    for (size_t i = 0; i < test->operand_count; i++) {
        const opverif_tensor *operand = &test->operands[i];
        printf("operand_%zu ", i);
        for (size_t axis = 0; axis < operand->rank; axis++) printf("%d ", (int)operand->shape[axis]);
        print_bytes(operand->data, operand->count * opverif_element_bytes(operand->type));
        puts(".");
    }
    for (size_t i = 0; i < test->parameter_count; i++) {
        const opverif_parameter *found = opverif_find(test, test->parameters[i].name);
        printf("%s", found->name);
        for (size_t k = 0; k < found->count; k++) {
            putchar(' ');
            if (found->integers) printf("%lld", (long long)found->integers[k]);
            if (found->reals) printf("%.17g", found->reals[k]);
            if (found->texts) print_bytes(found->texts[k], strlen(found->texts[k]) + 1);
        }
        putchar('\n');
    }
    printf("prefix %d\n", opverif_find(test, "input_0") != NULL);
}

int main(void)
{
    /* Data starts at byte 1, so it is misaligned. */
    static unsigned char buffers[OPVERIF_MOST_OUTPUTS][OPVERIF_LARGEST_OUTPUT_BYTES + 1];
    opverif_output outputs[OPVERIF_MOST_OUTPUTS];
    char action[8];
    int index;

    while (scanf("%7s %d", action, &index) == 2) {
        const opverif_case *test = opverif_cases[index];
        opverif_verdict verdict = opverif_check_refusal(test);
        if (!strcmp(action, "print")) {
            print_case(test);
            continue;
        }
        if (!strcmp(action, "check")) {
            for (size_t i = 0; i < test->output_count; i++) {
                const size_t size = opverif_element_bytes(test->outputs[i].type);
                if (scanf("%zu", &outputs[i].count) != 1) return 1;
                for (size_t k = 0; k < outputs[i].count * size; k++)
                    if (scanf("%2hhx", &buffers[i][1 + k]) != 1) return 1;
                outputs[i].data = &buffers[i][1];
            }
            verdict = opverif_check(test, outputs);
        }
        printf("%d %s %zu %zu %zu\n", (int)verdict.status,
               verdict.answer ? verdict.answer->name : "None",
               verdict.wrong, verdict.output, verdict.element);
    }
    return 0;
}
