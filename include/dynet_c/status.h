/* The message of each thread's last error.
 * Generated from compat/dynet-c; do not edit. */

#ifndef DYNET_C_STATUS_H_
#define DYNET_C_STATUS_H_

#include <dynet_c/define.h>

/* Sets this thread's message back to "OK". */
DYNET_C_API DYNET_C_STATUS dynetResetStatus(void);

/* The message of this thread's last failed call, or "OK". Calls that succeed leave it alone. */
DYNET_C_API DYNET_C_STATUS dynetGetMessage(char *retval, size_t *size);

#endif
