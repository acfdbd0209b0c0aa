// Stands in for a profiler: it subscribes to NVTX ranges, and prints them.

#include <stddef.h>
#include <stdio.h>

enum { CALLBACKS = 1, CORE = 1, RANGE_PUSH = 9, RANGE_POP = 11 };

struct callbacks {
    size_t size;
    int (*module_table)(int module, void ****table, unsigned *count);
};

static int push(const char *name) { return fprintf(stderr, "push %s\n", name); }

static int pop(void) { return fprintf(stderr, "pop\n"); }

int InitializeInjectionNvtx2(const void *(*export_table)(unsigned)) {
    const struct callbacks *callbacks = export_table(CALLBACKS);
    void ***table;
    unsigned count;
    if (!callbacks->module_table(CORE, &table, &count)) return 0;
    *table[RANGE_PUSH] = push;
    *table[RANGE_POP] = pop;
    return 1;
}
