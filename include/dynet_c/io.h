/* Model files in DyNet's text format. A key of NULL or "" is no key.
 * Generated from compat/dynet-c; do not edit. */

#ifndef DYNET_C_IO_H_
#define DYNET_C_IO_H_

#include <dynet_c/define.h>
#include <dynet_c/model.h>

typedef struct dynetTextFileSaver dynetTextFileSaver_t;
typedef struct dynetTextFileLoader dynetTextFileLoader_t;

/* Opens a file. Each save adds its records whole or not at all. Unless append is true, the first that
 * succeeds replaces what the file held. */
DYNET_C_API DYNET_C_STATUS dynetCreateTextFileSaver(const char *filename, DYNET_C_BOOL append,
    dynetTextFileSaver_t **newobj);

/* Deletes the saver. Its saves are in the file already. */
DYNET_C_API DYNET_C_STATUS dynetDeleteTextFileSaver(dynetTextFileSaver_t *saver);

/* Saves all parameters and then all tables. A key starts with a slash, and replaces the collection's name
 * at the front of theirs. */
DYNET_C_API DYNET_C_STATUS dynetSaveParameterCollection(dynetTextFileSaver_t *saver,
    const dynetParameterCollection_t *model, const char *key);

/* Saves one parameter. A key replaces its whole name. */
DYNET_C_API DYNET_C_STATUS dynetSaveParameter(dynetTextFileSaver_t *saver, const dynetParameter_t *param,
    const char *key);

/* Saves one table. A key replaces its whole name. */
DYNET_C_API DYNET_C_STATUS dynetSaveLookupParameter(dynetTextFileSaver_t *saver,
    const dynetLookupParameter_t *param, const char *key);

/* Remembers a file's name. Each later call opens the file anew. */
DYNET_C_API DYNET_C_STATUS dynetCreateTextFileLoader(const char *filename, dynetTextFileLoader_t **newobj);

/* Deletes the loader. */
DYNET_C_API DYNET_C_STATUS dynetDeleteTextFileLoader(dynetTextFileLoader_t *loader);

/* Fills a collection from the records under a key, or from all. Parameters, and likewise tables, are matched
 * by position and not by name; their counts and shapes must agree. */
DYNET_C_API DYNET_C_STATUS dynetPopulateParameterCollection(dynetTextFileLoader_t *loader,
    dynetParameterCollection_t *model, const char *key);

/* Fills a parameter from the first one in the file that is named key. */
DYNET_C_API DYNET_C_STATUS dynetPopulateParameter(dynetTextFileLoader_t *loader, dynetParameter_t *param,
    const char *key);

/* Fills a table from the first one in the file that is named key. */
DYNET_C_API DYNET_C_STATUS dynetPopulateLookupParameter(dynetTextFileLoader_t *loader,
    dynetLookupParameter_t *param, const char *key);

/* Adds the file's first parameter that is named key to a collection, under that name. */
DYNET_C_API DYNET_C_STATUS dynetLoadParameterFromParameterCollection(dynetTextFileLoader_t *loader,
    dynetParameterCollection_t *model, const char *key, dynetParameter_t **param);

/* Adds the file's first table that is named key to a collection, under that name. */
DYNET_C_API DYNET_C_STATUS dynetLoadLookupParameterFromParameterCollection(dynetTextFileLoader_t *loader,
    dynetParameterCollection_t *model, const char *key, dynetLookupParameter_t **param);

#endif
