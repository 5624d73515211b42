/* libdgl: arrays, and functions that are found by name. Graphs and kernels are such functions.
 *
 * Unless it says otherwise, a function returns 0, or -1 with the cause in DGLGetLastError. After a failure nothing has
 * changed. Arguments are borrowed for the call. Any thread may make any call, but none may write an array that another
 * is using. */

#ifndef DGL_RUNTIME_H_
#define DGL_RUNTIME_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* DLPack's unversioned structs. To use dlpack.h (0.4 or later) instead, include it first. */
#ifndef DLPACK_DLPACK_H_

enum { kDLCPU = 1 };
enum { kDLInt = 0, kDLUInt = 1, kDLFloat = 2 };

typedef struct {
    int32_t device_type;
    int32_t device_id;
} DLDevice;

typedef struct {
    uint8_t code;
    uint8_t bits;
    uint16_t lanes;
} DLDataType;

typedef struct {
    void *data;
    DLDevice device;
    int32_t ndim;
    DLDataType dtype;
    int64_t *shape;
    int64_t *strides; /* In elements. NULL means dense and row-major. */
    uint64_t byte_offset;
} DLTensor;

typedef struct DLManagedTensor {
    DLTensor dl_tensor;
    void *manager_ctx;
    void (*deleter)(struct DLManagedTensor *self); /* May be NULL. */
} DLManagedTensor;

#endif

/* A counted reference to an array. Read its fields and use its data, but do not change the fields. */
typedef DLTensor *DGLArrayHandle;
typedef void *DGLFunctionHandle;
typedef void *DGLRetValueHandle;

typedef struct {
    const char *data;
    size_t size;
} DGLByteArray;

/* An argument or a result. A type code goes with each, and tells which member is set. */
typedef union {
    int64_t v_int64;
    double v_float64;
    void *v_handle;
    const char *v_str;
    DLDataType v_type;
    DLDevice v_ctx;
} DGLValue;

typedef enum {
    kDGLInt = 0,         /* v_int64; also counts, ids and booleans */
    kDGLFloat = 2,       /* v_float64 */
    kDGLHandle = 3,      /* v_handle: a graph, flow, wrapper, sender or receiver */
    kDGLNull = 4,        /* no value */
    kDGLDataType = 5,    /* v_type; it is read as a string, such as "float32" */
    kDGLDevice = 6,      /* v_ctx */
    kDGLBareTensor = 7,  /* v_handle: a DLTensor that is no array. Only callbacks can use one. */
    kDGLFunction = 10,   /* v_handle: a DGLFunctionHandle */
    kDGLString = 11,     /* v_str, in UTF-8 */
    kDGLBytes = 12,      /* v_handle: a DGLByteArray */
    kDGLArray = 13       /* v_handle: a DGLArrayHandle */
} DGLTypeCode;

/* The `multigraph` argument of the functions that make graphs. */
typedef enum { kDGLUnknown = -1, kDGLFalse = 0, kDGLTrue = 1 } DGLBoolFlag;

/* ---- Errors ---- */

/* The cause of this thread's latest failure. It is never NULL, and lasts until the next one. */
const char *DGLGetLastError(void);

/* For a callback that is about to fail. The text is copied. */
void DGLAPISetLastError(const char *message);

/* ---- Arrays ---- */

/* A dense array on the CPU, aligned to 64 bytes, whose elements are not set. It has at most 64 axes. */
int DGLArrayAlloc(const int64_t *shape, int ndim, int dtype_code, int dtype_bits, int dtype_lanes, int device_type,
                  int device_id, DGLArrayHandle *out);

/* A dense array in the POSIX shared-memory object `name`. With `create`, the object is made or resized, and its name is
 * removed when this process frees the array. Otherwise it must exist and be large enough. */
int DGLArrayAllocSharedMem(const char *name, const int64_t *shape, int ndim, int dtype_code, int dtype_bits,
                           int dtype_lanes, bool create, DGLArrayHandle *out);

/* Drops one reference. NULL is ignored. */
int DGLArrayFree(DGLArrayHandle array);

/* These copy in row-major order between equal numbers of bytes. They take arrays or your own tensors, at any strides. */
int DGLArrayCopyFromBytes(DLTensor *to, const void *from, size_t size);
int DGLArrayCopyToBytes(const DLTensor *from, void *to, size_t size);
int DGLArrayCopyFromTo(const DLTensor *from, DLTensor *to, void *unused_stream);

/* An array over the tensor's memory. On success it owns the tensor, and calls the deleter once, on the thread that drops
 * the last reference. */
int DGLArrayFromDLPack(DLManagedTensor *tensor, DGLArrayHandle *out);

/* A tensor over the array's memory, which stays valid until you call its deleter. */
int DGLArrayToDLPack(DGLArrayHandle array, DLManagedTensor **out);

/* Calls the tensor's deleter, if it has one. */
void DGLDLManagedTensorCallDeleter(DLManagedTensor *tensor);

/* There is nothing to wait for on the CPU. Any other device is an error. */
int DGLSynchronize(int device_type, int device_id, void *unused_stream);

/* ---- Functions ---- */

/* All registered names. They last until this thread asks again. */
int DGLFuncListGlobalNames(int *count, const char ***names);

/* A new handle to a registered function, or NULL if there is none of that name. */
int DGLFuncGetGlobal(const char *name, DGLFunctionHandle *out);

/* The registry takes a reference of its own. A name that is taken is an error, unless `replace` is set. */
int DGLFuncRegisterGlobal(const char *name, DGLFunctionHandle function, int replace);

/* Extra arguments are ignored. You own an array, function or handle that comes back. A string or bytes last until this
 * thread gets the next. Several results come as a function that takes a position and gives the result there. */
int DGLFuncCall(DGLFunctionHandle function, DGLValue *arguments, int *type_codes, int count, DGLValue *result,
                int *result_code);

/* NULL is ignored. A registered function stays registered. */
int DGLFuncFree(DGLFunctionHandle function);

/* Returns 0, or calls DGLAPISetLastError and returns anything else. It runs on the caller's thread. */
typedef int (*DGLPackedCFunc)(DGLValue *arguments, int *type_codes, int count, DGLRetValueHandle result, void *resource);
typedef void (*DGLPackedCFuncFinalizer)(void *resource);

/* A function that calls `callback`. The finalizer, if not NULL, runs once, when its last reference goes. */
int DGLFuncCreateFromCFunc(DGLPackedCFunc callback, void *resource, DGLPackedCFuncFinalizer finalizer,
                           DGLFunctionHandle *out);

/* Sets the result of a running callback, which is otherwise kDGLNull. `count` must be 1. The value is borrowed. */
int DGLCFuncSetReturn(DGLRetValueHandle result, DGLValue *value, int *type_code, int count);

/* Lets a callback keep an array or function: it replaces the borrowed argument with one that you must free. */
int DGLCbArgToReturn(DGLValue *value, int type_code);

#ifdef __cplusplus
}
#endif

#endif
