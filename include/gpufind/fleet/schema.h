/* The public JSON name of every field. Fields are only ever added. */
#ifndef GPUFIND_FLEET_SCHEMA_H
#define GPUFIND_FLEET_SCHEMA_H

#include "gpufind/base/record.h"

extern const struct schema gpu_schema;
extern const struct schema host_schema;

#endif
