/* The makers of GPUs. A program that is built for one maker's GPUs does not run on another's. */
#ifndef GPUFIND_FLEET_VENDOR_H
#define GPUFIND_FLEET_VENDOR_H

enum vendor {
    VENDOR_NVIDIA,
    VENDOR_AMD,
    VENDOR_ANY,
    VENDOR_UNKNOWN, /* not given in a request, or one that only a newer gpufind knows */
};

/* As in --vendor, the `vendor` key and JSON. Ends with NULL. */
extern const char *const vendor_names[];

/* The vendor of a GPU's "vendor" field, which may be NULL. */
enum vendor vendor_of_name(const char *name);
/* "NVIDIA" or "AMD", for sentences. */
const char *vendor_title(enum vendor vendor);

#endif
