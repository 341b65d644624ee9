/* Many host names in little room, written so that gpufind takes them back as HOST arguments. */
#ifndef GPUFIND_VIEW_HOST_LIST_H
#define GPUFIND_VIEW_HOST_LIST_H

#include "gpufind/base/strings.h"

/* "dgx gpu[01-04,07].lab", in natural order. */
char *host_list_compress(const struct strings *names);

#endif
