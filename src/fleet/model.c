#include "gpufind/fleet/model.h"

#include "gpufind/base/regex.h"

const char *model_mig_profile(const char *type)
{
    static struct pattern profile = {
        .source = "(?i)(?<![a-z0-9])((?:\\dc[._])?[1-8]g[._-]?\\d+gb?|mig)(?![a-z])"};
    struct match match;
    return pattern_match(&profile, type, &match) ? match.start[1] : NULL;
}

bool model_is_gpu_name(const char *feature)
{
    static struct pattern name = {
        .source = "(?i)(?:^|[^a-z0-9]|gpu|nvidia|tesla|amd)(?:"
                  "(?:k[248]0|m[46]0|p40|[pv]100s?|t4|a(?:10g?|16|[34]0|[18]00|[2-6][05]00)|"
                  "l(?:4|20|40s?)|h(?:20|[128]00)|g[hb][23]00|b[123]00|mi\\d{2,3}[ax]?|"
                  "[1-5]0[6-9]0_?ti|[345]090)(?:sxm|pcie|nvl|(?![a-z0-9]))|"
                  "[rg]tx|titan|quadro|geforce|radeon)"};
    return pattern_match(&name, feature, NULL);
}

enum vendor model_vendor(const char *type)
{
    static struct pattern amd = {
        .source = "(?i)(?<![a-z])(?:mi\\d{2,3}(?!\\d)|gfx\\d)|^amd(?:_?gpu)?$|radeon|instinct"};
    static struct pattern nvidia = {.source = "(?i)nvidia|tesla"};
    if (pattern_match(&amd, type, NULL))
        return VENDOR_AMD;
    return model_is_gpu_name(type) || pattern_match(&nvidia, type, NULL) ? VENDOR_NVIDIA
                                                                         : VENDOR_UNKNOWN;
}
