/* Describes a model of graphs, and runs it on one. The model takes a topology "graph" and floats "x", 7 for each node.
 *
 *   cc graph.c $(pkg-config --cflags --libs dyngrad_c) -o graph && ./graph gat.dyngrad */

#include <dyngrad.h>
#include <stdio.h>

static void describe(const char *kind, const dyngrad_port *ports, size_t count) {
    for (size_t i = 0; i < count; i++) printf("%s %s: %s\n", kind, ports[i].name, ports[i].description);
}

int main(int argc, char **argv) {
    if (argc != 2) {
        fprintf(stderr, "usage: %s MODEL\n", argv[0]);
        return 2;
    }
    dyngrad_model *model = dyngrad_load(argv[1], 1);
    if (!model) {
        fprintf(stderr, "%s\n", dyngrad_last_error());
        return 1;
    }
    size_t count;
    const dyngrad_port *ports = dyngrad_arguments(model, &count);
    describe("argument", ports, count);
    ports = dyngrad_outputs(model, &count);
    describe("output", ports, count);

    int32_t from[] = {0, 1, 2}, to[] = {1, 2, 1};
    float features[3][7] = {{-2, -1, 0, 1, 2, -2, -1}, {0, 1, 2, -2, -1, 0, 1}, {2, -2, -1, 0, 1, 2, -2}};
    int64_t edge_count = 3, shape[] = {3, 7};
    DLTensor sources = {from, {kDLCPU, 0}, 1, {kDLInt, 32, 1}, &edge_count, NULL, 0};
    DLTensor targets = {to, {kDLCPU, 0}, 1, {kDLInt, 32, 1}, &edge_count, NULL, 0};
    DLTensor x = {features, {kDLCPU, 0}, 2, {kDLFloat, 32, 1}, shape, NULL, 0};
    dyngrad_topology graph = {.sources = &sources, .targets = &targets, .node_count = 3};
    dyngrad_input inputs[] = {{.name = "graph", .topology = &graph}, {.name = "x", .array = &x}};
    dyngrad_request request = {inputs, 2};

    dyngrad_result result;
    int status = dyngrad_run(model, &request, 1, &result);
    if (status == 0) {
        const DLTensor *scores = &result.outputs[0]->dl_tensor;
        const float *score = scores->data;
        for (int64_t node = 0; node < scores->shape[0]; node++) {
            printf("node %d:", (int)node);
            for (int64_t i = 0; i < scores->shape[1]; i++) printf(" %.3f", *score++);
            printf("\n");
        }
    } else {
        fprintf(stderr, "%s\n", result.error);
    }
    dyngrad_free_results(&result, 1);
    dyngrad_free_model(model);
    return status != 0;
}
