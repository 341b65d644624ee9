#include "gpufind/transport/transport.h"

#include "gpufind/base/clock.h"
#include "gpufind/transport/kerberos.h"
#include "gpufind/transport/openssh/bastion.h"
#include "gpufind/transport/route.h"
#include "gpufind/transport/settings/ssh_files.h"

const char *const carrier_names[] = {"auto", "libssh", "openssh", "local", NULL};

struct transport *transport_new(const struct transport_options *options)
{
    struct transport *transport = xcalloc(1, sizeof *transport);
    *transport = (struct transport){
        .options = *options,
        .resolver = resolver_new(options->ssh_config),
        .known_hosts = known_hosts_new(),
        .agents = agents_new(),
        .keyring = keyring_new(),
        .bastions = bastions_new(),
    };
    return transport;
}

void transport_free(struct transport *transport)
{
    bastions_free(transport->bastions);
    keyring_free(transport->keyring);
    agents_free(transport->agents);
    known_hosts_free(transport->known_hosts);
    resolver_free(transport->resolver);
    for (size_t i = 0; i < transport->old_resolver_count; i++)
        resolver_free(transport->old_resolvers[i]);
    free(transport->old_resolvers);
    free(transport);
}

void transport_disconnect(struct transport *transport)
{
    bastions_disconnect(transport->bastions);
}

struct token transport_fingerprint(const struct transport *transport)
{
    return resolver_fingerprint(transport->resolver);
}

bool transport_resolve(struct transport *transport, const struct destination *destination,
                       struct route *route, struct attempt *attempt)
{
    struct route_context context = {
        .resolver = transport->resolver,
        .known_hosts = transport->known_hosts,
        .agents = transport->agents,
        .keyring = transport->keyring,
        .may_prompt = transport->options.may_prompt,
        .forgiven_at = transport->forgiven_at,
    };
    return route_resolve(route, &context, destination, attempt);
}

bool transport_wants_passphrase(struct transport *transport)
{
    return transport->options.may_prompt && keyring_has_wanted(transport->keyring);
}

void transport_unlock(struct transport *transport)
{
    keyring_unlock_wanted(transport->keyring);
    bastions_clear_failures(transport->bastions);
}

void transport_forgive(struct transport *transport)
{
    transport->forgiven_at = clock_wall();
    bastions_clear_failures(transport->bastions);
}

void transport_reload(struct transport *transport)
{
    struct resolver *fresh = resolver_new(transport->options.ssh_config);
    if (resolver_equal(fresh, transport->resolver)) {
        resolver_free(fresh);
    } else {
        *APPEND(transport->old_resolvers, transport->old_resolver_count) = transport->resolver;
        transport->resolver = fresh;
        bastions_disconnect(transport->bastions);
    }
    agents_forget(transport->agents);
    keyring_forget_declined(transport->keyring);
    kerberos_forget();
    transport_forgive(transport);
}

void transport_list_aliases(const char *ssh_config, struct strings *aliases)
{
    struct ssh_files files;
    ssh_files_read(&files, ssh_config);
    ssh_files_aliases(&files, aliases);
    ssh_files_free(&files);
}

bool transport_knows_alias(const char *ssh_config, const char *name)
{
    struct strings aliases = {0};
    transport_list_aliases(ssh_config, &aliases);
    bool known = strings_contain(&aliases, name);
    strings_free(&aliases);
    return known;
}
