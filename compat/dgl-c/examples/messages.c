/* Builds a graph, sums weighted messages along its edges, and takes the gradient, all through the registry. */

#include <dgl/runtime.h>
#include <stdio.h>
#include <stdlib.h>

enum { NODES = 4, EDGES = 5, FEATURES = 2, MOST_ARGUMENTS = 13 };
enum { SOURCE = 0, EDGE = 2 };

typedef struct {
    DGLValue value;
    int code;
} Typed;

#define INT(number) ((Typed){{.v_int64 = (number)}, kDGLInt})
#define TEXT(string) ((Typed){{.v_str = (string)}, kDGLString})
#define LIST(...) (Typed[]){__VA_ARGS__}, sizeof((Typed[]){__VA_ARGS__}) / sizeof(Typed)

static void check(int status) {
    if (status != 0) {
        fprintf(stderr, "%s\n", DGLGetLastError());
        exit(EXIT_FAILURE);
    }
}

static Typed call(DGLFunctionHandle function, const Typed *arguments, int count) {
    DGLValue values[MOST_ARGUMENTS];
    int codes[MOST_ARGUMENTS];
    Typed result;
    for (int i = 0; i < count; i++) {
        values[i] = arguments[i].value;
        codes[i] = arguments[i].code;
    }
    check(DGLFuncCall(function, values, codes, count, &result.value, &result.code));
    return result;
}

static Typed call_named(const char *name, const Typed *arguments, int count) {
    DGLFunctionHandle function;
    check(DGLFuncGetGlobal(name, &function));
    Typed result = call(function, arguments, count);
    check(DGLFuncFree(function));
    return result;
}

static Typed array(int rank, const int64_t *shape, int type, int bits) {
    DGLArrayHandle made;
    check(DGLArrayAlloc(shape, rank, type, bits, 1, kDLCPU, 0, &made));
    return (Typed){{.v_handle = made}, kDGLArray};
}

static Typed filled(Typed made, const void *elements, size_t size) {
    check(DGLArrayCopyFromBytes(made.value.v_handle, elements, size));
    return made;
}

static void print_rows(const char *title, Typed rows) {
    const DLTensor *tensor = rows.value.v_handle;
    printf("%s:", title);
    for (int64_t row = 0; row < tensor->shape[0]; row++) {
        const float *elements = (const float *)tensor->data + row * tensor->strides[0];
        printf(" [%g %g]", elements[0], elements[1]);
    }
    printf("\n");
}

int main(void) {
    const int64_t from[EDGES] = {0, 1, 2, 0, 3}, to[EDGES] = {2, 2, 3, 3, 0};
    const float features[NODES][FEATURES] = {{1, 2}, {3, 4}, {5, 6}, {7, 8}};
    const float weights[EDGES] = {1, 0.5f, 2, -1, 1};
    const float ones[NODES][FEATURES] = {{1, 1}, {1, 1}, {1, 1}, {1, 1}};
    const int64_t per_node[] = {NODES, FEATURES}, per_edge[] = {EDGES};

    Typed sources = filled(array(1, per_edge, kDLInt, 64), from, sizeof from);
    Typed targets = filled(array(1, per_edge, kDLInt, 64), to, sizeof to);
    Typed graph =
        call_named("graph_index._CAPI_DGLGraphCreate", LIST(sources, targets, INT(kDGLUnknown), INT(NODES), INT(true)));

    /* Sources, destinations and edge ids come as one function of a position. */
    Typed incoming = call_named("graph_index._CAPI_DGLGraphInEdges_1", LIST(graph, INT(3)));
    Typed senders = call(incoming.value.v_handle, LIST(INT(0)));
    const DLTensor *ids = senders.value.v_handle;
    printf("into node 3:");
    for (int64_t i = 0; i < ids->shape[0]; i++) printf(" %d", (int)((const int64_t *)ids->data)[i]);
    printf("\n");

    Typed x = filled(array(2, per_node, kDLFloat, 32), features, sizeof features);
    Typed w = filled(array(1, per_edge, kDLFloat, 32), weights, sizeof weights);
    Typed y = array(2, per_node, kDLFloat, 32);
    Typed unmapped = array(0, NULL, kDLFloat, 32);
    call_named("kernel._CAPI_DGLKernelBinaryOpReduce",
               LIST(TEXT("sum"), TEXT("mul"), graph, INT(SOURCE), INT(EDGE), x, w, y, unmapped, unmapped, unmapped));
    print_rows("sums", y);

    Typed dy = filled(array(2, per_node, kDLFloat, 32), ones, sizeof ones);
    Typed dx = array(2, per_node, kDLFloat, 32);
    call_named("kernel._CAPI_DGLKernelBackwardLhsBinaryOpReduce",
               LIST(TEXT("sum"), TEXT("mul"), graph, INT(SOURCE), INT(EDGE), unmapped, unmapped, unmapped, x, w, y, dy, dx));
    print_rows("gradient", dx);

    const Typed arrays[] = {sources, targets, senders, x, w, y, unmapped, dy, dx};
    for (size_t i = 0; i < sizeof arrays / sizeof *arrays; i++) check(DGLArrayFree(arrays[i].value.v_handle));
    check(DGLFuncFree(incoming.value.v_handle));
    call_named("graph_index._CAPI_DGLGraphFree", LIST(graph));
    return EXIT_SUCCESS;
}
