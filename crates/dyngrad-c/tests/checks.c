/* What only C can do to the library, given the stored tagger. tests/c_api/test_runtime_programs.py runs it under valgrind. */

#include <assert.h>
#include <dyngrad.h>
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { THREADS = 3, BATCH = 4 };

static int64_t words[] = {4, 7, 19}, length = 3;
static const DLTensor ids = {words, {kDLCPU, 0}, 1, {kDLInt, 64, 1}, &length, NULL, 0};
static const dyngrad_input input = {"ids", &ids, NULL};
static const dyngrad_request good = {&input, 1};
static dyngrad_model *model;

static int has(const char *error, const char *cause) {
    if (error && strstr(error, cause)) return 1;
    fprintf(stderr, "expected \"%s\", but the error is \"%s\"\n", cause, error ? error : "NULL");
    return 0;
}

static void check_scores(const DLManagedTensorVersioned *output) {
    const DLTensor *scores = &output->dl_tensor;
    assert(output->version.major == 1 && output->flags == 0);
    assert(scores->device.device_type == kDLCPU && scores->device.device_id == 0 && scores->byte_offset == 0);
    assert(scores->dtype.code == kDLFloat && scores->dtype.bits == 32 && scores->dtype.lanes == 1);
    assert(scores->ndim == 2 && scores->shape[0] == 3 && scores->shape[1] == 4);
    assert(scores->strides[0] == 4 && scores->strides[1] == 1);
    assert(fabs(((const float *)scores->data)[11] + 0.06102) < 1e-4);
}

/* Between two good requests. */
static void refused_request(dyngrad_request bad, const char *cause) {
    dyngrad_request requests[] = {good, bad, good};
    dyngrad_result results[3];
    assert(dyngrad_run(model, requests, 3, results) == -1 && has(dyngrad_last_error(), cause));
    assert(has(results[1].error, cause) && !results[1].outputs && results[1].output_count == 0);
    assert(!results[0].error && !results[2].error && results[2].output_count == 2);
    check_scores(results[2].outputs[1]);
    dyngrad_free_results(results, 3);
}

static void refused_input(dyngrad_input bad, const char *cause) { refused_request((dyngrad_request){&bad, 1}, cause); }

#define REFUSED_ARRAY(change, cause)                                                \
    do {                                                                            \
        DLTensor bad = ids;                                                         \
        change;                                                                     \
        refused_input((dyngrad_input){"ids", &bad, NULL}, "argument \"ids\": " cause); \
    } while (0)

static void check_bad_requests(void) {
    int64_t negative = -1, huge = INT64_MAX, vast = INT64_C(1) << 50, zero = 0, unknown[] = {1, 2, 20};
    dyngrad_topology no_targets = {&ids, NULL, 20, 0, NULL}, no_count = {&ids, &ids, -1, 0, NULL};
    refused_request((dyngrad_request){NULL, 1}, "inputs is NULL");
    refused_request((dyngrad_request){&input, SIZE_MAX}, "inputs cannot have");
    refused_request((dyngrad_request){NULL, 0}, "argument \"ids\" is missing");
    refused_input((dyngrad_input){NULL, &ids, NULL}, "inputs[0].name is NULL");
    refused_input((dyngrad_input){"\xff", &ids, NULL}, "not UTF-8");
    refused_input((dyngrad_input){"words", &ids, NULL}, "no argument \"words\"");
    refused_input((dyngrad_input){"ids", NULL, NULL}, "both NULL");
    refused_input((dyngrad_input){"ids", &ids, &no_count}, "both an array and a topology");
    refused_input((dyngrad_input){"ids", NULL, &no_targets}, "argument \"ids\": targets is NULL");
    refused_input((dyngrad_input){"ids", NULL, &no_count}, "node_count is -1");
    REFUSED_ARRAY(bad.data = NULL, "its data is NULL");
    REFUSED_ARRAY(bad.data = unknown, "lookup");
    REFUSED_ARRAY(bad.shape = NULL, "its shape is NULL");
    REFUSED_ARRAY(bad.shape = &negative, "its shape is [-1]");
    REFUSED_ARRAY(bad.ndim = -1, "its ndim is -1");
    REFUSED_ARRAY(bad.ndim = 9, "its ndim is 9");
    REFUSED_ARRAY(bad.device.device_type = kDLCUDA, "its device_type is 2");
    REFUSED_ARRAY(bad.dtype.bits = 4, "its dtype has code 0, 4 bits");
    REFUSED_ARRAY(bad.dtype.lanes = 2, "its dtype");
    REFUSED_ARRAY(bad.dtype.code = kDLFloat, "it holds floats");
    REFUSED_ARRAY(bad.strides = &huge, "its shape, strides and byte_offset reach beyond");
    REFUSED_ARRAY(bad.byte_offset = UINT64_MAX, "its shape, strides and byte_offset reach beyond");
    REFUSED_ARRAY((bad.shape = &vast, bad.strides = &zero), "there is no memory");
}

static void check_bad_calls(const char *path) {
    size_t count = 1;
    dyngrad_result result;
    assert(!dyngrad_load(NULL, 1) && has(dyngrad_last_error(), "path is NULL"));
    assert(!dyngrad_load("absent.dyngrad", 1) && has(dyngrad_last_error(), "absent.dyngrad"));
    assert(!dyngrad_load(path, -1) && has(dyngrad_last_error(), "threads is -1"));
    assert(!dyngrad_load_bytes(NULL, 9, 1) && has(dyngrad_last_error(), "bytes is NULL"));
    assert(!dyngrad_load_bytes("some text", 9, 1) && has(dyngrad_last_error(), "not an exported model"));
    assert(!dyngrad_arguments(NULL, &count) && count == 0 && has(dyngrad_last_error(), "model is NULL"));
    assert(!dyngrad_outputs(model, NULL) && has(dyngrad_last_error(), "count is NULL"));
    assert(dyngrad_run(model, &good, 1, NULL) == -1 && has(dyngrad_last_error(), "results is NULL"));
    assert(dyngrad_run(NULL, &good, 1, &result) == -1 && has(result.error, "model is NULL"));
    dyngrad_free_results(&result, 1);
    assert(dyngrad_run(model, NULL, 1, &result) == -1 && has(result.error, "requests is NULL"));
    dyngrad_free_results(&result, 1);
    dyngrad_free_results(&result, 1);
    assert(dyngrad_run(model, NULL, 0, NULL) == 0);
    dyngrad_free_results(NULL, 1);
    dyngrad_free_model(NULL);
}

static void check_ports(void) {
    size_t count;
    const dyngrad_port *ports = dyngrad_arguments(model, &count);
    assert(count == 1 && !strcmp(ports[0].name, "ids") && ports[0].type == DYNGRAD_INT32);
    ports = dyngrad_outputs(model, &count);
    assert(count == 2 && ports[1].type == DYNGRAD_FLOAT32 && !strcmp(ports[1].description, "float32 [?, 4]"));
    assert(ports[1].ndim == 2 && ports[1].shape[0] == -1 && ports[1].shape[1] == 4);
}

/* The words backwards, at an address that is not aligned. */
static void check_offset(void) {
    const int16_t backwards[] = {19, 7, 4};
    int64_t stride = -1;
    char *bytes = malloc(1 + sizeof backwards);
    memcpy(bytes + 1, backwards, sizeof backwards);
    DLTensor view = {bytes, {kDLCPU, 0}, 1, {kDLInt, 16, 1}, &length, &stride, 5};
    dyngrad_result result;
    assert(dyngrad_run(model, &(dyngrad_request){&(dyngrad_input){"ids", &view, NULL}, 1}, 1, &result) == 0);
    check_scores(result.outputs[1]);
    dyngrad_free_results(&result, 1);
    free(bytes);
}

static void *serve(void *name) {
    dyngrad_request requests[BATCH] = {good, good, good, good};
    dyngrad_result results[BATCH];
    assert(!strcmp(dyngrad_last_error(), ""));
    for (int round = 0; round < 3; round++) {
        assert(dyngrad_run(model, requests, BATCH, results) == 0);
        for (int i = 0; i < BATCH; i++) check_scores(results[i].outputs[1]);
        dyngrad_free_results(results, BATCH);
        refused_input((dyngrad_input){name, &ids, NULL}, name);
    }
    return NULL;
}

static void check_threads(void) {
    char *names[THREADS] = {"first", "second", "third"};
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++) assert(pthread_create(&threads[i], NULL, serve, names[i]) == 0);
    for (int i = 0; i < THREADS; i++) assert(pthread_join(threads[i], NULL) == 0);
}

static dyngrad_model *load_from_memory(const char *path) {
    char *bytes = malloc(1 << 16);
    FILE *file = fopen(path, "rb");
    dyngrad_model *loaded = dyngrad_load_bytes(bytes, fread(bytes, 1, 1 << 16, file), 2);
    fclose(file);
    free(bytes);
    return loaded;
}

int main(int argc, char **argv) {
    assert(argc == 2 && (model = load_from_memory(argv[1])));
    check_ports();
    check_bad_calls(argv[1]);
    check_bad_requests();
    check_offset();
    check_threads();

    /* An output that is taken outlives its result and its model. */
    dyngrad_result result;
    assert(dyngrad_run(model, &good, 1, &result) == 0);
    DLManagedTensorVersioned *kept = result.outputs[1];
    result.outputs[1] = NULL;
    dyngrad_free_model(model);
    dyngrad_free_results(&result, 1);
    check_scores(kept);
    kept->deleter(kept);
    puts("passed");
    return 0;
}
