/* The public JSON name of every field. Fields are only ever added. */
#ifndef GPUFIND_FLEET_SCHEMA_H
#define GPUFIND_FLEET_SCHEMA_H

#include "gpufind/base/record.h"

extern const struct schema gpu_schema;
extern const struct schema claim_schema;
extern const struct schema host_schema;

extern const struct schema cluster_schema;
/* The document lists a cluster's nodes among the hosts, and these two parts of it by themselves. */
extern const struct schema cluster_heading_schema; /* of its struct host */
extern const struct schema cluster_summary_schema; /* of its struct cluster */

#endif
