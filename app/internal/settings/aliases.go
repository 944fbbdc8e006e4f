package settings

import "nbferry/tunnel"

// HostAliases lists the names in the user's ssh_config that can be a cluster's Host. It is here for the front ends, which do not see tunnel.
func HostAliases(env tunnel.Env) []string { return tunnel.Aliases(env) }
