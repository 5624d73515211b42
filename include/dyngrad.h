/* libdyngrad_c: runs a model that dyngrad.export has written in Python.
 *
 * Load a model, ask what it takes and gives, run requests, and free what you got. Arrays are DLPack's.
 *
 * Any number of threads may use one model at once, until it is freed. What a call is given is borrowed for that call
 * and never written, except where it says so. A call that fails gives NULL or -1, with the cause in dyngrad_last_error.
 * Texts are UTF-8. */

#ifndef DYNGRAD_H_
#define DYNGRAD_H_

#include <stddef.h>
#include <stdint.h>

#if !defined(DLPACK_DLPACK_H_) && defined(__has_include)
#if __has_include(<dlpack/dlpack.h>)
#include <dlpack/dlpack.h>
#endif
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* ---- DLPack, for programs without <dlpack/dlpack.h>. To use a dlpack.h from elsewhere, include it first. ---- */

#ifndef DLPACK_DLPACK_H_

typedef enum { kDLCPU = 1, kDLCUDA = 2, kDLCUDAHost = 3, kDLROCMHost = 11 } DLDeviceType;
typedef enum { kDLInt = 0, kDLUInt = 1, kDLFloat = 2, kDLBool = 6 } DLDataTypeCode;

typedef struct {
    DLDeviceType device_type;
    int32_t device_id;
} DLDevice;

typedef struct {
    uint8_t code; /* A DLDataTypeCode. */
    uint8_t bits;
    uint16_t lanes; /* Always 1. */
} DLDataType;

typedef struct {
    void *data;
    DLDevice device;
    int32_t ndim;
    DLDataType dtype;
    int64_t *shape;
    int64_t *strides;     /* In elements. NULL means row-major, without gaps. */
    uint64_t byte_offset; /* From data to the first element. */
} DLTensor;

#endif

/* These came with DLPack 1.0. */
#ifndef DLPACK_MAJOR_VERSION

typedef struct {
    uint32_t major;
    uint32_t minor;
} DLPackVersion;

typedef struct DLManagedTensorVersioned {
    DLPackVersion version;
    void *manager_ctx;
    void (*deleter)(struct DLManagedTensorVersioned *self);
    uint64_t flags;
    DLTensor dl_tensor;
} DLManagedTensorVersioned;

#endif

/* ---- Loading ---- */

typedef struct dyngrad_model dyngrad_model;

/* Reads a model's file. It will compute on the CPU with 1 to 1,024 threads, the caller's included. 0 means as many as
 * DYNGRAD_THREADS says, or else one for each usable core. */
dyngrad_model *dyngrad_load(const char *path, int threads);

/* The same, for the bytes of such a file. */
dyngrad_model *dyngrad_load_bytes(const void *bytes, size_t size, int threads);

/* Frees a model and ends its threads. Its results stay valid. NULL is ignored. */
void dyngrad_free_model(dyngrad_model *model);

/* Why this thread's latest failed call failed, or "". It is valid until the thread's next failure, or its end. */
const char *dyngrad_last_error(void);

/* ---- Describing ---- */

typedef enum {
    DYNGRAD_FLOAT32 = 0,
    DYNGRAD_INT32 = 1,
    DYNGRAD_TOPOLOGY = 2,  /* An ordinary graph, or a batch of them. */
    DYNGRAD_BIPARTITE = 3, /* A graph whose edges run from one set of nodes to another. */
    DYNGRAD_BLOCK = 4      /* A bipartite graph whose targets are the first of its sources. */
} dyngrad_type;

/* An argument or an output. */
typedef struct {
    const char *name;
    const char *description; /* For people, as in "float32 [?, 3]". */
    dyngrad_type type;
    int32_t ndim;         /* 0 for a topology. */
    const int64_t *shape; /* -1 for a length that is open. */
} dyngrad_port;

/* What a request must give, and what it gets. They set *count, and the list belongs to the model. */
const dyngrad_port *dyngrad_arguments(const dyngrad_model *model, size_t *count);
const dyngrad_port *dyngrad_outputs(const dyngrad_model *model, size_t *count);

/* ---- Running ---- */

/* A graph. Edge i runs from sources[i] to targets[i]. Its arrays hold integers, on one axis. */
typedef struct {
    const DLTensor *sources;
    const DLTensor *targets;
    int64_t node_count;          /* Of a bipartite graph or a block: the number of sources. */
    int64_t target_count;        /* For a bipartite graph or a block, and otherwise 0. */
    const DLTensor *node_counts; /* NULL, or for a batch of graphs the nodes in each. node_count may then be 0. */
} dyngrad_topology;

/* One argument: an array or a topology, with NULL for the other.
 *
 * An array is in the CPU's memory, with up to 8 axes and any strides. It holds floats of 32 or 64 bits, signed or
 * unsigned integers of 8 to 64 bits, or bools. A float32 argument takes any of these, and an int32 argument any but
 * floats. A value that the argument's type cannot reach is an error. */
typedef struct {
    const char *name;
    const DLTensor *array;
    const dyngrad_topology *topology;
} dyngrad_input;

/* One call of the model's function: each of its arguments, in any order. */
typedef struct {
    const dyngrad_input *inputs;
    size_t input_count;
} dyngrad_request;

/* What one request gave: an error, or else its outputs in the order of dyngrad_outputs.
 *
 * An output is float32 or int32, row-major without gaps, and starts at its data. The result owns it. To keep one or to
 * hand it to another library, put NULL in its place in the list; its new owner calls its deleter. */
typedef struct {
    const char *error; /* NULL if the request succeeded. */
    DLManagedTensorVersioned **outputs;
    size_t output_count;
} dyngrad_result;

/* Runs count requests, batched, and writes a result for each. One that fails does not harm the others.
 *
 * Returns 0 if all succeeded, and otherwise -1, with the first error in dyngrad_last_error. Either way, free the
 * results. */
int dyngrad_run(const dyngrad_model *model, const dyngrad_request *requests, size_t count, dyngrad_result *results);

/* Frees what count results hold, and sets them to zeros. The list itself is the caller's. NULL and zeros are ignored. */
void dyngrad_free_results(dyngrad_result *results, size_t count);

#ifdef __cplusplus
}
#endif

#endif
