/* Devices: CPU, and GPU:N if the options chose it. That GPU then does all the work.
 * Generated from compat/dynet-c; do not edit. */

#ifndef DYNET_C_DEVICES_H_
#define DYNET_C_DEVICES_H_

#include <dynet_c/define.h>

typedef struct dynetDevice dynetDevice_t;

/* The device with this name, or the default for NULL or "". It is borrowed for the life of the process. */
DYNET_C_API DYNET_C_STATUS dynetGetGlobalDevice(const char *name, dynetDevice_t **newobj);

/* The number of devices: the CPU, and a GPU if one was chosen. */
DYNET_C_API DYNET_C_STATUS dynetGetNumDevices(uint32_t *retval);

#endif
